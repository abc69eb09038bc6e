"""The frozen model on newly labelled rows."""

from prefect import flow

from outfold.flows.session import tracked
from outfold.schemas.jobs import Monitoring
from outfold.schemas.result import MonitorResult
from outfold.study.monitor import read_new_rows, score_frozen
from outfold.tasks.outputs import monitor_output
from outfold.tracking.tracker import TrackingError


@flow(name="monitor", persist_result=False)
def monitor(settings: Monitoring) -> None:
    """Score a frozen model and each member on new rows, and name a member that has drifted."""
    with tracked("monitor", settings.experiment, settings.label) as session:

        def score() -> MonitorResult:
            if isinstance(session.tracker, TrackingError):
                raise session.tracker
            model = session.tracker.load_model(settings.run)
            return score_frozen(settings, model, read_new_rows(settings, model))

        session.publish(monitor_output(session.job(score, settings.data), settings))
