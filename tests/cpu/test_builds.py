"""The CPU code on each instruction set, and under other compilers and flags."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import oracle
import pytest
from processor import INSTRUCTION_SETS

from cyoffload import _runtime, frontend

HERE = Path(__file__).parent
HEADER = HERE.parents[1] / "runtime" / "include" / "cyoffload.h"


def run(command, **environment):
    done = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("instruction_set", INSTRUCTION_SETS)
def test_each_instruction_set_under_address_sanitizer(instruction_set, monkeypatch):
    monkeypatch.setenv("CC", "gcc -fsanitize=address")
    for offload in (False, True):  # The compilers would be slow with the sanitizer preloaded.
        oracle.compile_module(HERE / "shapes.pyx", offload=offload)
    libraries = [run(["gcc", f"-print-file-name=lib{name}.so"]) for name in ("asan", "stdc++")]
    run(
        [sys.executable, "-m", "pytest", "-qx", "-s", HERE / "test_shapes.py"],
        CYOFFLOAD_INSTRUCTION_SET=instruction_set,
        LD_PRELOAD=" ".join(library.strip() for library in libraries),
        ASAN_OPTIONS="detect_leaks=0",
    )


def test_a_misspelt_instruction_set_lists_the_choices():
    command = [sys.executable, "-c", "import cyoffload; cyoffload.devices()"]
    with pytest.raises(AssertionError, match="baseline, avx2 and avx512"):
        run(command, CYOFFLOAD_INSTRUCTION_SET="sse9")


@pytest.fixture(scope="module")
def code():
    """The CPU code of each function of shapes.pyx, as a whole C file."""
    return {
        region.function: HEADER.read_text()
        + _runtime.show_region(region.ir, "cpu")
        + "const cyoffload_variant* variants(void) { return region_variants; }\n"
        for region in frontend.explain(HERE / "shapes.pyx", language_level=3)
    }


def assembly(tmp_path, text, compiler, *flags):
    assert shutil.which(compiler), f"the tests need {compiler}"
    source = tmp_path / "region.c"
    source.write_text(text)
    return run([compiler, *flags, "-Wall", "-Wextra", "-Werror", "-S", source, "-o", "-"])


@pytest.mark.parametrize(
    "command",
    [
        "gcc -std=c99 -O1",
        "gcc -xc++ -O3 -march=skylake-avx512 -ffp-contract=fast",
        "clang -O2 -march=haswell -ffp-contract=fast",
        "clang -xc++ -O0",
    ],
)
@pytest.mark.parametrize("function", ["grey", "forces", "product"])
def test_no_warnings_and_no_fused_multiply_add(tmp_path, code, command, function):
    text = assembly(tmp_path, code[function], *command.split())
    assert "ymm" in text
    assert "vfmadd" not in text


def test_other_platforms_get_scalar_code(tmp_path, code):
    assert "ymm" not in assembly(tmp_path, code["product"], "gcc", "-O2", "-U__linux__")


def test_the_shapes_that_gain_are_widened(code):
    scalar = {function for function, text in code.items() if "CYOFFLOAD_AVX2, " not in text}
    assert scalar <= {"quotients", "own_tables", "sparse_rows", "weighted_counts", "ratios"}
