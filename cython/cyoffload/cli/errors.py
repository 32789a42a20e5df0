class CommandError(Exception):
    """A failure that the user can mend, so it is shown without a traceback."""
