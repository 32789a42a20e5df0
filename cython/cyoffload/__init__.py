"""Runs Cython's prange loops on the CPU, OpenCL or CUDA, whichever finishes first."""

from cyoffload._errors import DeviceError, OffloadError

__all__ = ["DeviceError", "OffloadError"]
