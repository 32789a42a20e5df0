"""The hook, the file header, and the reasons for leaving a loop to Cython."""

import json
import textwrap

import Cython
import pytest
from Cython.Compiler import Main

from cyoffload import frontend
from cyoffload.frontend import regions

LOOP = """
from cython.parallel import prange
def count(int n):
    cdef int i, total = 0
    for i in prange(n, nogil=True):
        total += i
    return total
"""

PRELUDE = """
from cython.parallel import parallel, prange
from libc.stdlib cimport free, malloc, rand
cdef int fibonacci(int n) noexcept nogil:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
cdef int level0(int n) noexcept nogil:
    return n + 1
""" + "".join(
    f"cdef int level{n + 1}(int n) noexcept nogil:\n    return level{n}(n) * level{n}(-n)\n"
    for n in range(30)
)

# The body of a loop, and what its reason must say.
REFUSED = {
    "a[i] = rand()": "calls rand(), whose source is not visible",
    "a[i] = fibonacci(i)": "calls fibonacci(), which is recursive",
    "a[i] = level30(i)": "more than 20,000 statements",
    "a[i] = <int>(<long double>i / 3)": "uses the type long double",
    "with gil: print(i)": "takes the GIL",
    "a[i] = rows[i][0]": "reads a pointer from an array",
    "rows[i] = a": "stores a int * in memory",
    "a = rows[0]": "sets the pointer a, which outlives an iteration",
    "free(a)": "frees memory that it did not allocate",
    "a[i] = <size_t>a": "converts between a pointer and a number",
}


def explain(folder, text):
    source = folder / "module.pyx"
    source.write_text(text)
    return frontend.explain(source, language_level=3)


def translate(folder, text, *, hooked):
    """The C that Cython writes, or None after an error."""
    source = folder / "module.pyx"
    source.write_text(text)
    if hooked:
        frontend.install()
        frontend.install()
    try:
        result = Main.compile(str(source), language_level=3)
    finally:
        frontend.uninstall()
    return None if result.num_errors else source.with_suffix(".c").read_text()


def test_explain_writes_nothing(tmp_path):
    (region,) = explain(tmp_path, LOOP)
    assert (region.line, region.function, region.kind) == (5, "count", "prange")
    assert (region.devices, region.reason) == (["cpu", "opencl", "cuda"], "")
    assert [path.name for path in tmp_path.iterdir()] == ["module.pyx"]


def test_explain_gives_cythons_errors(tmp_path):
    with pytest.raises(ValueError, match="undeclared name not builtin: m"):
        explain(tmp_path, LOOP.replace("prange(n", "prange(m"))


def test_each_reason_gives_a_cause_and_a_way_out(tmp_path):
    loop = textwrap.dedent("""
    cdef void f{}(int* a, int** rows) noexcept nogil:
        cdef int i
        for i in prange(9):
            {}
        a[0] = 0
    """)
    text = PRELUDE + "".join(loop.format(*case) for case in enumerate(REFUSED))
    for region, (body, expected) in zip(explain(tmp_path, text), REFUSED.items(), strict=True):
        cause, way_out = region.reason.splitlines()
        assert (region.devices, expected in cause, bool(way_out)) == ([], True, True), cause
        assert "(i)" in body or text.splitlines()[region.reason_line - 1].strip() == body


def loop_of(*lines, before=""):
    head = "cdef f(double* a, double x):\n    cdef long i, j\n    for i in prange(9, nogil=True):\n"
    body = textwrap.indent("\n".join(lines), " " * 8)
    return f"from cython.parallel import prange\n{before}{head}{body}\n"


def nested(head, depth):
    return loop_of(*(" " * k + head for k in range(depth)), " " * depth + "a[i] += 1")


def helpers(count, calls):
    form = "cdef void h{}() noexcept nogil:\n    {}\n"
    before = "".join(form.format(k, "; ".join([f"h{k + 1}()"] * calls)) for k in range(count))
    return loop_of("h0()", "a[i] = x", before=before + form.format(count, "pass"))


@pytest.mark.parametrize(
    ("source", "within", "beyond", "expected"),
    [
        (lambda n: nested("if a[i] > x:", n), 60, 65, "more than 64 deep"),
        (lambda n: nested("for j in range(<long>x):", n), 15, 16, "more than 16 deep"),
        (lambda n: loop_of("a[i] = x" + " * x" * n), 150, 205, "deep"),
        (lambda n: helpers(n, calls=1), 40, 300, "recursion limit"),
        (lambda n: helpers(n, calls=2), 5, 30, "more than 20,000 statements"),
    ],
    ids=["branches", "loops", "expression", "chain", "empty helpers"],
)
def test_a_loop_past_a_limit_is_left_with_a_way_out(tmp_path, source, within, beyond, expected):
    (taken,), (left,) = (explain(tmp_path, source(size)) for size in (within, beyond))
    cause, way_out = left.reason.splitlines()
    assert (len(taken.devices), left.devices) == (3, [])
    assert (expected in cause, "internal error" in cause, bool(way_out)) == (True, False, True)


@pytest.mark.parametrize(
    ("index", "independent"),
    [("i * 40 + {}", True), ("i * 39 + {}", False), ("{} - i * 40", True), ("{} - i * 39", False)],
)
def test_many_writes_are_independent_only_if_iterations_stay_apart(tmp_path, index, independent):
    lines = (f"a[{index.format(k)}] = x * i" for k in range(40))
    (region,) = explain(tmp_path, loop_of(*lines))
    assert bool(region.devices) == independent, region.reason


def test_a_block_with_memory_per_thread_is_taken_whole_or_not_at_all(tmp_path):
    block = """
    cdef void f(int* a) noexcept:
        cdef int i
        cdef int* own
        with nogil, parallel():
            own = {}
            for i in prange(9):
                a[i] = i
            for i in prange(9):
                a[i] = rand()
    """
    block = PRELUDE + textwrap.dedent(block)
    first, second = explain(tmp_path, block.format("<int*>malloc(4)"))
    assert (first.devices, first.reason_line) == ([], second.line)
    first, second = explain(tmp_path, block.format("a"))
    assert (len(first.devices), second.devices) == (3, [])


def test_only_variables_read_afterwards_are_results(tmp_path):
    text = LOOP.replace("total = 0", "total = 0, kept, lost, reset").replace(
        "    return total", "        kept = lost = reset = i\n    reset = 0\n    return kept, reset"
    )
    (region,) = explain(tmp_path, text)
    assert [line.split()[1] for line in region.ir.splitlines() if " out" in line] == ["kept"]


def test_a_module_without_prange_is_stock(tmp_path):
    text = "def twice(int n):\n    return 2 * n\n"
    assert translate(tmp_path, text, hooked=True) == translate(tmp_path, text, hooked=False)


@pytest.mark.parametrize("cause", ["device=off", "Cython 9.1"])
def test_standing_aside_gives_stock_code_and_a_reason(tmp_path, monkeypatch, cause):
    text = "# cyoffload: device=off" * (cause == "device=off") + LOOP
    if cause == "Cython 9.1":
        monkeypatch.setattr(Cython, "__version__", "9.1")
    assert "cyoffload_region" not in translate(tmp_path, text, hooked=True)
    (region,) = explain(tmp_path, text)
    assert (region.devices, cause in region.reason) == ([], True)


def test_each_compile_adds_one_line_to_the_report(tmp_path, monkeypatch):
    monkeypatch.setenv("CYOFFLOAD_REPORT", str(tmp_path / "report"))
    assert "cyoffload_region" in translate(tmp_path, LOOP, hooked=True)
    translate(tmp_path, "pass\n", hooked=True)
    translate(tmp_path, LOOP, hooked=False)
    lines = [json.loads(line) for line in (tmp_path / "report").read_text().splitlines()]
    assert [[region["line"] for region in line["regions"]] for line in lines] == [[5], []]


def test_an_internal_error_does_not_fail_the_build(tmp_path, monkeypatch):
    monkeypatch.setattr(regions, "lower", lambda *_: 1 / 0)
    assert "internal error in cyoffload (ZeroDivisionError" in translate(
        tmp_path, LOOP, hooked=True
    )


def test_case_and_spaces_in_the_header_do_not_matter(tmp_path):
    header = "\ufeff# note\r\n#CyOffload :FastMath = TRUE,range_loops=true, device= CUDA\r\n"
    (region,) = explain(tmp_path, header + LOOP + "# cyoffload: too=late\n")
    assert "(option fastmath)" in region.ir
    assert "(option independent)" not in region.ir


@pytest.mark.parametrize(
    ("setting", "choices"),
    [
        ("fastmat=True", "device, fastmath"),
        ("fastmath=yes", "True, False"),
        ("device=gpu0", "cuda"),
    ],
)
def test_a_misspelt_option_is_an_error_that_lists_the_choices(tmp_path, setting, choices):
    text = f"\n# cyoffload: {setting}\n{LOOP}"
    assert translate(tmp_path, text, hooked=True) is None
    with pytest.raises(ValueError, match=f"module.pyx:2:.*{choices}"):
        explain(tmp_path, text)
