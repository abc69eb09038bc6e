"""The main job."""

from contextlib import ExitStack

from prefect import flow

from outfold.flows.session import tracked
from outfold.schemas.study import Study
from outfold.store.fit_store import FitStore
from outfold.study.conclusion import conclude
from outfold.study.fits import QueuedFits, queued_fits
from outfold.study.prepare import Prepared, prepare
from outfold.study.steps import walk
from outfold.study.work import Work
from outfold.tasks.outputs import study_output


@flow(name="compare", persist_result=False)
def compare(study: Study) -> None:
    """Compare models and their ensembles by nested cross-validation, and log the one to ship."""
    with tracked("compare", study.experiment, study.label) as session, ExitStack() as stack:

        def start() -> tuple[Prepared, QueuedFits]:
            prepared = prepare(study)
            return prepared, stack.enter_context(queued_fits(prepared.design, FitStore(session.home.fits)))

        prepared, fits = session.job(start, study.data, study.test)
        work = Work(prepared.design, fits)
        session.submit.jobs = prepared.design.jobs
        session.submit.on_interrupt = fits.abandon
        walk(work, session.submit)
        session.publish(study_output(conclude(prepared, work)))
