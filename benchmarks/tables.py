"""Prints the results."""

from collections.abc import Iterable, Sequence
from statistics import geometric_mean

from .measure import Measurement
from .runners import CPU_PEERS, PEERS
from .workloads import ALL_WORKLOADS

Row = dict[str, Measurement]  # By runner.


def print_table(title: str, lines: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print(f"\n{title}")
    for first, *rest in lines:
        cells = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
        print("  ".join([first.ljust(widths[0]), *cells]).rstrip())


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.{3 if seconds < 0.1 else 5}g}" if seconds else "-"


def time_cell(runner: str, result: Measurement) -> str:
    if result.error:
        return "WRONG" if "wrong:" in result.error else "failed"
    is_elsewhere = runner != "auto" and any(not d.startswith(runner) for d in result.ran_on)
    return milliseconds(result.seconds) + ("*" if is_elsewhere else "")


def speedup(row: Row, runner: str, rivals: Iterable[str]) -> float | None:
    """How many times faster the runner is than the fastest of its rivals."""
    times = [row[rival].seconds for rival in rivals if rival in row and not row[rival].error]
    return min(times) / row[runner].seconds if times and not row[runner].error else None


def comparisons(runners: list[str]) -> dict[str, tuple[str, Sequence[str]]]:
    pins = [runner for runner in runners if runner not in PEERS]
    columns: dict[str, tuple[str, Sequence[str]]] = {
        f"{pin}/cpu peers": (pin, CPU_PEERS) for pin in pins
    }
    if "cuda" in pins:
        columns["cuda/numba-cuda"] = "cuda", ["numba-cuda"]
    if "opencl" in pins:
        columns["opencl/cuda"] = "opencl", ["cuda"]
    if "auto" in pins:
        columns["auto/stock"] = "auto", ["stock"]
        columns["auto/all peers"] = "auto", PEERS
        columns["auto/best pin"] = "auto", [pin for pin in pins if pin != "auto"]
    return columns


def print_times(rows: dict[str, Row], runners: list[str]) -> None:
    lines = [["", *runners, "auto ran on" if "auto" in runners else ""]]
    for name, row in rows.items():
        where = "+".join(row["auto"].ran_on) if "auto" in row else ""
        lines.append([name, *(time_cell(runner, row[runner]) for runner in runners), where])
    print_table("Warm calls, in ms (*: did not run on the pinned device)", lines)


def print_speedups(rows: dict[str, Row], runners: list[str]) -> None:
    columns = []
    for heading, (runner, rivals) in comparisons(runners).items():
        ratios = [speedup(row, runner, rivals) for row in rows.values()]
        if known := [ratio for ratio in ratios if ratio]:
            cells = [f"{ratio:.2f}" if ratio else "-" for ratio in (*ratios, geometric_mean(known))]
            columns.append([heading, *cells])
    if columns:
        lines = list(zip(["", *rows, "geometric mean"], *columns, strict=True))
        print_table("Speed, as a multiple of the fastest rival's", lines)


def print_first_calls(rows: dict[str, Row], runners: list[str]) -> None:
    def cell(result: Measurement) -> str:
        apart = [result.cold_cache_seconds, result.warm_cache_seconds]
        return " / ".join(map(milliseconds, [result.first_call_seconds, *filter(None, apart)]))

    lines = [[name, *(cell(row[runner]) for runner in runners)] for name, row in rows.items()]
    title = "First calls in ms (in this run / in a new process, cold cache / warm cache)"
    print_table(title, [["", *runners], *lines])


def print_bandwidths(rows: dict[str, Row], runners: list[str], bandwidth: float) -> None:
    def cell(result: Measurement) -> str:
        return "-" if result.error else f"{result.traffic_bytes / result.seconds / bandwidth:.0%}"

    lines = [
        [name, *(cell(row[runner]) for runner in runners)]
        for name, row in rows.items()
        if ALL_WORKLOADS[name].memory_bound
    ]
    if lines:
        title = f"Memory-bound workloads, against the memory's {bandwidth / 1e9:.1f} GB/s"
        print_table(title, [["", *runners], *lines])


def print_remarks(rows: dict[str, Row]) -> None:
    for name, row in rows.items():
        for runner, result in row.items():
            if result.error or time_cell(runner, result).endswith("*"):
                print(f"{name}, {runner}: {result.error or result.reason}")


def print_results(setting: str, rows: dict[str, Row], runners: list[str], bandwidth: float) -> None:
    print(f"\n== {setting} ==")
    print_times(rows, runners)
    print_remarks(rows)
    print_speedups(rows, runners)
    print_first_calls(rows, runners)
    print_bandwidths(rows, runners, bandwidth)
