"""The paper's tables."""

from prefect import flow

from outfold.flows.session import tracked
from outfold.schemas.jobs import Reproduction
from outfold.study.reproduce import ReproduceWork, walk_reproduction
from outfold.tasks.outputs import reproduce_output


@flow(name="reproduce", persist_result=False)
def reproduce(settings: Reproduction) -> None:
    """Reproduce Tables 2 and 3 of "Pruning in Ordered Bagging Ensembles", beside the published figures."""
    with tracked("reproduce", settings.experiment, settings.label) as session:
        work = session.job(lambda: ReproduceWork(settings), settings.data)
        session.submit.jobs = work.jobs
        walk_reproduction(work, session.submit)
        session.publish(reproduce_output(work))
