"""The ways in which an input, or a whole job, ends without a result."""

from ..errors import UsageError


class Rejected(UsageError):
    """An input that gives no sample. The message is its row's reason: a kind, then ": " and any detail."""

    status: str


class Skipped(Rejected):
    """A sound image that the settings leave out."""

    status = "skipped"


class Failed(Rejected):
    """An input that could not be read or painted."""

    status = "failed"


class JobError(RuntimeError):
    """A job that cannot go on, and will resume once the cause in its one-line message is gone."""
