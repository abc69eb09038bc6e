"""The paper's job on a user's table."""

from prefect import flow

from outfold.flows.session import tracked
from outfold.schemas.jobs import Pruning
from outfold.study.prune import PruneWork, walk_pruning
from outfold.tasks.outputs import prune_output


@flow(name="prune", persist_result=False)
def prune(settings: Pruning) -> None:
    """Order and prune a pool of bagged trees: error against size, what is saved, and the small model."""
    with tracked("prune", settings.experiment, settings.label) as session:
        work = session.job(lambda: PruneWork(settings), settings.data)
        session.submit.jobs = work.jobs
        walk_pruning(work, session.submit)
        session.publish(prune_output(work))
