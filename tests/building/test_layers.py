"""The order of the runtime's folders, as docs/architecture.md gives it."""

import re

from scratch_project import ROOT


def test_each_folder_includes_only_those_above_it():
    runtime = ROOT / "runtime"
    order = re.findall(r"(?m)^\| `runtime/(\w+)` \|", (ROOT / "docs/architecture.md").read_text())
    folders = {path.name for path in runtime.iterdir() if path.is_dir()}
    assert set(order) == folders - {"pch"}
    upward = [
        f"{path.relative_to(ROOT)} includes {name}"
        for number, folder in enumerate(order)
        for path in (runtime / folder).rglob("*.[ch]*")
        for name in re.findall(r'(?m)^#\s*include\s*["<](.+)[">]', path.read_text())
        if name.lstrip("./").partition("/")[0] in order[number + 1 :] and "/" in name
    ]
    assert not upward
