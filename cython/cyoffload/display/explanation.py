"""A file's source, with what became of each region."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from Cython.Utils import open_source_file

from .. import _runtime
from ..frontend import RegionReport
from .markup import Content, fragment, tag

FORMS = {"ir": "IR", "cpu": "CPU code", "opencl": "OpenCL kernel", "cuda": "CUDA kernel"}
NO_REGIONS = (
    "No prange loop or slice statement was found. "
    "To have range loops tried, begin with `# cyoffload: range_loops=True`."
)
_LINES_QUOTED = 8  # Of each region in a terminal, besides the line that held it back.


def outcome(region: RegionReport) -> str:
    return f"can run on {', '.join(region.devices)}" if region.devices else "left to Cython"


def verdict(region: RegionReport) -> str:
    heading = f"{region.file}:{region.line}: {region.kind} in {region.function}: {outcome(region)}"
    return "\n    ".join([heading, *_reason(region)])


def code(region: RegionReport, form: str) -> str:
    """Empty if the region has no such form."""
    exists = bool(region.ir) if form == "ir" else form in region.devices
    return _runtime.show_region(region.ir, form) if exists else ""


class Explanation:
    """Prints as text, and draws itself in a notebook. Files not among `sources` are read."""

    def __init__(self, regions: list[RegionReport], sources: dict[str, str] | None = None) -> None:
        self._sources = sources or {}
        self._files = defaultdict(list)
        for region in regions:
            self._files[region.file].append(region)

    def __repr__(self) -> str:
        texts = []
        for file, regions in self._files.items():
            lines = self._lines(file)
            texts += [
                "\n    ".join([verdict(region), *_techniques(region), *_quote(region, lines)])
                for region in regions
            ]
        return "\n\n".join(texts) or NO_REGIONS

    def _repr_html_(self) -> str:
        content: list[Content] = []
        for file, regions in self._files.items():
            content += [tag("div.file", file), *_listing(regions, self._lines(file))]
        return fragment(content or [NO_REGIONS])

    def _lines(self, file: str) -> dict[int, str]:
        if (text := self._sources.get(file)) is None:
            if not Path(file).is_file():  # A .pxd elsewhere is named only by its module.
                return {region.line: "" for region in self._files[file]}
            with open_source_file(file) as source:
                text = source.read()
        return dict(enumerate(text.rstrip().expandtabs().split("\n"), start=1))


def _reason(region: RegionReport) -> list[str]:
    place = f"line {region.reason_line}: " if region.reason and region.reason_line else ""
    return [line.strip() for line in (place + region.reason).splitlines()]


def _techniques(region: RegionReport) -> list[str]:
    if not region.devices:
        return []
    copying = "a ready-made copy or fill, on threads and in tiles where that pays"
    done = [copying] if region.is_copy else _runtime.describe_region(region.ir)
    if region.resident and region.devices != ["cpu"]:
        done.append("GPU: arrays are kept resident from one launch to the next")
    return done


def _extent(region: RegionReport, lines: dict[int, str]) -> range:
    """The region's first line, and those indented under it."""

    def depth(number: int) -> int:
        return len(lines[number]) - len(lines[number].lstrip())

    last = region.line
    for number in range(region.line + 1, max(lines) + 1):
        if lines.get(number, "").strip()[:1] not in ("", "#"):
            if depth(number) <= depth(region.line):
                break
            last = number
    return range(region.line, last + 1)


def _quote(region: RegionReport, lines: dict[int, str]) -> Iterator[str]:
    extent = _extent(region, lines)
    numbers = sorted({*extent[:_LINES_QUOTED], region.reason_line} & lines.keys())
    for number in numbers:
        yield f"{'>' if number == region.reason_line else ' '}{number:4} | {lines[number]}".rstrip()
        if number + 1 in extent and number + 1 not in numbers:
            yield "  ... |"


def _listing(regions: list[RegionReport], lines: dict[int, str]) -> Iterator[Element]:
    marks: dict[int, str] = {}
    cards = defaultdict(list)
    for region in regions:
        extent = _extent(region, lines)
        mark = ".bad" if not region.devices else ".partly" if region.reason else ".good"
        marks |= dict.fromkeys(extent, mark)
        cards[extent[-1]].append(tag(f"div.card{mark}", *_card(region)))
    culprits = {region.reason_line for region in regions}
    for number, line in lines.items():
        classes = marks.get(number, "") + (".culprit" if number in culprits else "")
        yield tag(f"pre.line{classes}", line, **{"data-number": number})
        yield from cards[number]


def _card(region: RegionReport) -> Iterator[Element]:
    yield tag("div", f"{region.kind} in {region.function}: ", tag("b", outcome(region)))
    yield tag("ul", *(tag("li", text) for text in [*_reason(region), *_techniques(region)]))
    for form, title in FORMS.items():
        if text := code(region, form):
            yield tag("details", tag("summary", title), tag("pre", text))
