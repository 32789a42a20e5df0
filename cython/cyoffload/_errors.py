"""The exceptions that running can raise."""


class DeviceError(ValueError):
    """A pin is misspelt, or names a device that does not exist."""

    __module__ = "cyoffload"


class OffloadError(RuntimeError):
    """Under a strict pin, a launch did not run on the pinned device."""

    __module__ = "cyoffload"
