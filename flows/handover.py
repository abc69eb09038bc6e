"""What a command in this process shares with its flow run. Flow parameters are stored; this is not."""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from outfold.tasks.publish import Publication
    from outfold.tracking.tracker import Tracker, TrackingError


@dataclass
class Handover:
    """A deployment's run gets an empty one, and so reads its own table."""

    job: Any = None
    """The input, already read and checked."""
    tracker: "Tracker | TrackingError | None" = None
    flow_run_id: str | None = None
    finished_tasks: int = 0
    publication: "Publication | None" = None


HANDOVER: ContextVar[Handover | None] = ContextVar("handover", default=None)
