"""The `# cyoffload: option=value, ...` comments at the top of a file."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace

from .. import _runtime


class HeaderError(ValueError):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True)
class Header:
    device: str = ""
    fastmath: bool = False
    independent: bool = False
    range_loops: bool = False

    @property
    def ir_options(self) -> list[str]:
        return [name for name in ("fastmath", "independent") if getattr(self, name)]

    @property
    def own_ir_options(self) -> list[str]:
        """For regions other than prange loops, of which alone `independent` speaks."""
        return ["fastmath"] * self.fastmath


def read_header(lines: Iterable[str]) -> Header:
    """Reads up to the first line that is neither blank nor a comment, as Cython does."""
    header = Header()
    for number, line in enumerate(lines, start=1):
        line = line.lstrip("\ufeff").strip()
        if line and not line.startswith("#"):
            break
        if match := re.fullmatch(r"#\s*cyoffload\s*:(.*)", line, re.IGNORECASE):
            try:
                for setting in filter(str.strip, match[1].split(",")):
                    header = _with_setting(header, setting)
            except ValueError as error:
                raise HeaderError(f"cyoffload: {error}", number) from None
    return header


def _with_setting(header: Header, setting: str) -> Header:
    name, _, value = (part.strip().lower() for part in setting.partition("="))
    names = [field.name for field in fields(Header)]
    if name not in names:
        raise ValueError(f"there is no option '{name}'; the choices are {', '.join(names)}")
    if name == "device":
        return replace(header, device=_runtime.parse_pin(value))
    if value not in ("true", "false"):
        raise ValueError(f"{name} is set to '{value}'; the choices are True, False")
    return replace(header, **{name: value == "true"})  # type: ignore[arg-type]
