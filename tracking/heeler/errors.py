"""The one exception that users are meant to read."""


class HeelerError(Exception):
    """A fault the user can act on. Its message says what went wrong, where, and what to do next."""
