"""What there is to run on, and pinning launches to it."""

from contextlib import ContextDecorator
from dataclasses import dataclass, field

from . import _runtime
from ._errors import OffloadError


@dataclass(frozen=True)
class Device:
    """Somewhere that a launch can run."""

    name: str  # "cpu", "opencl:0", "cuda:0"
    kind: str  # "cpu", "opencl" or "cuda"
    description: str
    memory: int = field(repr=False)  # In bytes; 0 for the CPU.


@dataclass(frozen=True)
class Problem:
    """Why a back end, a driver or a card gives no device."""

    kind: str  # "opencl" or "cuda"
    cause: str
    cure: str


@dataclass(frozen=True)
class KernelLimits:
    """What a `Kernel` uses and allows on one device."""

    registers: int | None  # Of a thread. OpenCL does not tell.
    private_bytes: int  # Of a thread, beyond its registers.
    local_bytes: int  # Of a work-group, as the source declares them.
    max_local_bytes: int  # Those and `LocalMemory` together.
    max_group_size: int
    max_group_shape: tuple[int, int, int]
    group_multiple: int  # Threads run in bunches of this many.


def devices() -> list[Device]:
    """The CPU, then each CUDA and OpenCL device. Starts no driver in this process."""
    return [Device(*fields) for fields in _runtime.survey()[0]]


def device_problems() -> list[Problem]:
    """What keeps further devices from being found. A back end with no device has at least one."""
    return [Problem(*fields) for fields in _runtime.survey()[1]]


class device(ContextDecorator):
    """Pins the calling thread's launches, for a `with` block or each call of a function.

    `name` is a `Device`, its name, or "auto", "cpu", "opencl", "cuda" or "off". `DeviceError` is
    raised for any other name, and when the block begins if there is no such device.

    A region that cannot run on the device runs on the CPU. With `strict`, the block then ends
    with an `OffloadError` that gives the reasons.
    """

    def __init__(self, name: str | Device, strict: bool = False) -> None:
        if isinstance(name, Device):
            name = name.name
        if not isinstance(name, str):
            raise TypeError(f"expected a device or its name, such as 'cuda', not {name!r}")
        self.name = _runtime.parse_pin(name)
        self.strict = strict

    def __enter__(self) -> None:
        _runtime.enter_pin(self.name, self.strict)

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        misses = _runtime.leave_pin()
        if misses and error_type is None:
            lines = "\n".join(miss.replace("\n", "\n    ") for miss in misses)
            raise OffloadError(f"not everything ran on {self.name}:\n{lines}")
