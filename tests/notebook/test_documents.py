"""Runs the tutorial, and the code blocks of each page, in a real Jupyter kernel.

The blocks of a page share a kernel and an empty folder. A `cython` block is a `%%cyoffload` cell.
A block under `<!-- file: NAME -->` is written to that file. Other languages are not run.
"""

import re
from itertools import pairwise
from pathlib import Path

import nbformat
import pytest
from markdown_it import MarkdownIt
from nbclient import NotebookClient

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
MAGICS = {"python": "", "cython": "%%cyoffload\n", "sh": "%%bash -e\n"}


def cells_of(page):
    tokens = MarkdownIt().parse(page.read_text())
    cells = []
    for before, block in pairwise(tokens):
        if block.type != "fence":
            continue
        if file := re.fullmatch(r"<!-- file: (\S+) -->\s*", before.content):
            cells.append(f"%%writefile {file[1]}\n{block.content}")
        elif block.info in MAGICS:
            is_cell = block.content.startswith("%")
            cells.append(block.content if is_cell else MAGICS[block.info] + block.content)
    return cells


@pytest.fixture
def execute(tmp_path, monkeypatch):
    monkeypatch.setenv("CFLAGS", "-O0 -g0")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / ".ipython"))

    def execute(notebook):
        client = NotebookClient(notebook, timeout=600, startup_timeout=300)
        return client.execute(cwd=tmp_path)

    return execute


@pytest.mark.parametrize("page", [*filter(cells_of, PAGES)], ids=lambda page: page.name)
def test_the_code_blocks_run(execute, page):
    cells = ["%load_ext cyoffload", *cells_of(page)]
    done = execute(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells))))
    assert done.cells[-1].execution_count == len(cells)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    inlines = [
        child for token in MarkdownIt().parse(page.read_text()) for child in token.children or []
    ]
    targets = {token.attrs.get("href") or token.attrs.get("src") or "" for token in inlines}
    paths = {target.partition("#")[0] for target in targets if "://" not in target}
    assert [path for path in paths if not (page.parent / path).exists()] == []


def test_the_tutorial_draws_its_pictures_and_runs_on_opencl(execute):
    done = execute(nbformat.read(ROOT / "docs/tutorial.ipynb", as_version=4))
    shown = [output.get("data", {}) for cell in done.cells for output in cell.get("outputs", [])]
    assert "building the cell" not in str(done.cells)
    assert sum("image/png" in data for data in shown) == 3
    (timeline,) = [data["text/html"] for data in shown if "<svg" in data.get("text/html", "")]
    assert re.search(r"mandelbrot:\d+ on opencl", timeline)
    assert re.search(r"chaos_game:\d+ on opencl", timeline)
