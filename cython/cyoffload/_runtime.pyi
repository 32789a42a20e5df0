from typing import TypedDict

class BuiltRegion(TypedDict):
    code: str
    support: list[str]
    slots: list[str]
    results: list[str]
    devices: list[str]
    reason: str
    reason_line: int
    serial: bool

def math_functions() -> dict[str, int]: ...
def build_region(
    *,
    symbol: str,
    file: str,
    function: str,
    line: int,
    pin: str = "",
    ir: str = "",
    reason: str = "",
) -> BuiltRegion: ...
def show_region(ir: str, what: str) -> str: ...
def parse_pin(text: str) -> str: ...
