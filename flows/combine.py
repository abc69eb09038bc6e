"""A verdict from OOF predictions that the user already has."""

from prefect import flow

from outfold.flows.session import tracked
from outfold.schemas.jobs import Combination
from outfold.study.apply import predict_file
from outfold.study.combine import conclude_combination, prepare_combination
from outfold.study.steps import combine_and_score
from outfold.study.workers import single_threaded_libraries
from outfold.tasks.outputs import study_output


@flow(name="combine", persist_result=False)
def combine(settings: Combination) -> None:
    """Cross-validate ways of combining given predictions, and apply the chosen one to test predictions."""
    with tracked("combine", settings.experiment, settings.label) as session, single_threaded_libraries():
        given = session.job(lambda: prepare_combination(settings), settings.data, settings.test)
        work = given.work()
        session.submit.jobs = work.design.jobs
        combine_and_score(work, session.submit)
        outcome = conclude_combination(given.prepared, work)
        if settings.test and settings.output:
            predict_file(outcome.model, settings.test, settings.output, settings, settings.carry)
        session.publish(study_output(outcome))
