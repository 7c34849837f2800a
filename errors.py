"""The error that every layer raises for a user's mistake."""


class UsageError(ValueError):
    """A wrong call or an unusable input. Its message is one line that names the cause."""
