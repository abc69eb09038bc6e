"""Something a user should know beside the verdict."""

from pydantic import BaseModel


class Notice(BaseModel, frozen=True):
    """`code` is a stable snake_case name. A warning puts the verdict in doubt; other notices inform."""

    code: str
    text: str
    warning: bool = False
