"""Prefect stores and logs every exception's text, which may quote the user's table."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from outfold.errors import OutfoldError, redact, system_message


class RedactedFailure(Exception):
    """Carries the real error past Prefect, for the caller in this process."""

    def __init__(self, message: str, original: Exception | None = None) -> None:
        super().__init__(message)
        self.original = original

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return RedactedFailure, (str(self),)


@contextmanager
def redacting() -> Iterator[None]:
    try:
        yield
    except RedactedFailure:
        raise
    except Exception as error:
        if isinstance(error, OutfoldError):
            message = redact(str(error))
        elif isinstance(error, OSError) and error.errno in errno.errorcode:
            message = system_message(error)
        else:
            message = f"{type(error).__name__}. Its text may quote data: see the MLflow run's failure tag."
        raise RedactedFailure(message, error) from None
