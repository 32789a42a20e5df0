"""Builds one source as the oracle and with cyoffload, and compares the two.

The oracle is stock Cython's build without OpenMP, at -O2. Builds are cached by content.
TEST_CFLAGS adds flags to both: -O0 is several times quicker, where only devices are tested.
"""

import functools
import hashlib
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import Cython
import numpy as np
from loading import load

import cyoffload
from cyoffload import _hooking, _runtime, frontend

CACHE = Path(__file__).parents[1] / "build" / "test-modules"
_HOOK = "import cyoffload.frontend; cyoffload.frontend.install(); "
# Collecting garbage would take a fifth of Cython's time.
_CYTHON = "import gc, Cython.Compiler.Main as main; gc.disable(); main.setuptools_main()"


def compile_module(source, *, offload, openmp=False, cplus=False, optimise=True):
    """The path of the extension module that `source` builds into."""
    source = Path(source)
    compiler = os.environ.get("CXX", "c++") if cplus else os.environ.get("CC", "cc")
    command = [*shlex.split(compiler), "-O2", "-fwrapv", "-fPIC", "-shared", "-w"]
    command += [f"-I{sysconfig.get_path('include')}", f"-I{np.get_include()}"]
    command += ["-fopenmp"] * openmp + ["-O0"] * (not optimise)
    command += os.environ.get("TEST_CFLAGS", "").split()
    inputs = [path.read_bytes() for path in (source, *sorted(source.parent.glob("*.pxd")))]
    uses_package = offload or b"cimport cyoffload" in inputs[0]
    key = (inputs, command, Cython.__version__, sys.version, uses_package and _hooking.stamp())
    library = CACHE / f"{source.stem}-{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.so"
    if not library.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            c_file = Path(folder, "module.cpp" if cplus else "module.c")
            cython = [sys.executable, "-c", _HOOK * offload + _CYTHON, "-3", *["--cplus"] * cplus]
            run([*cython, "--module-name", source.stem, source, "-o", c_file])
            # libgomp is for sources that call it, which link with it even without -fopenmp.
            run([*command, c_file, "-o", Path(folder, "module.so"), "-lm", "-lgomp"])
            Path(folder, "module.so").replace(library)
    return library


def run(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@functools.cache
def build(source, *, openmp=False, cplus=False):
    """Both builds of a source. `openmp` applies to cyoffload's."""
    with ThreadPoolExecutor() as pool:
        stock = pool.submit(compile_module, source, offload=False, cplus=cplus)
        ours = pool.submit(compile_module, source, offload=True, openmp=openmp, cplus=cplus)
    return Pair(Path(source), cplus, load(stock.result()), load(ours.result()))


@dataclass(frozen=True)
class Pair:
    source: Path
    cplus: bool
    oracle: object
    offloaded: object

    @functools.cached_property
    def regions(self):
        return frontend.explain(self.source, cplus=self.cplus, language_level=3)

    def compile_for_cuda(self):
        """Has NVRTC compile each region that CUDA takes, and returns their functions' names."""
        taken = [region for region in self.regions if "cuda" in region.devices]
        with ThreadPoolExecutor(2) as pool:
            sources = (_runtime.show_region(region.ir, "cuda") for region in taken)
            assert all(pool.map(lambda source: _runtime.compile_cuda(source, 90), sources))
        return {region.function for region in taken}

    def check(self, device, function, *arguments, on=None, ulps=0, rtol=0, raises=None):
        """Calls `function` of both builds, pinned to `device`, and returns the trace's launches.

        Results, and all the memory under each array argument, must agree: bit for bit, unless
        `ulps` or `rtol` allows floats more. Every launch must have run on `on`, which defaults
        to `device`. With `raises`, both must raise that, with one message and one traceback.
        """
        expected, actual = _copy(arguments), _copy(arguments)
        want = _call(getattr(self.oracle, function), expected, raises)
        with cyoffload.device(device), cyoffload.trace() as trace:
            got = _call(getattr(self.offloaded, function), actual, raises)
        assert {_ran_on(launch, raises) for launch in trace.launches} == {on or device}, repr(trace)
        assert_same(got, want, ulps, rtol)
        if raises is None:
            assert_same(_owners(actual), _owners(expected), ulps, rtol)
        return trace.launches


def _ran_on(launch, raises):
    """A device that meets an error hands the iterations from there on to the CPU."""
    device, handed_back, _ = launch.reason.partition(" handed iteration ")
    return device if raises and handed_back else launch.device


def _call(function, arguments, raises):
    if raises is None:
        return function(*arguments)
    try:
        function(*arguments)
    except raises as error:
        frames = traceback.extract_tb(error.__traceback__)[1:]
        return type(error).__name__, str(error), [(frame.name, frame.lineno) for frame in frames]
    raise AssertionError(f"{function.__name__} did not raise {raises.__name__}")


def _owner(array):
    while getattr(array, "base", None) is not None:
        array = array.base
    return array


def _owners(arguments):
    return [_owner(argument) for argument in arguments if isinstance(argument, np.ndarray)]


def _copy(arguments):
    """Copies of the arguments, with the same strides, alignment and overlaps."""
    copies = {id(owner): owner.copy(order="K") for owner in _owners(arguments)}

    def copy(array):
        owner = _owner(array)
        offset = array.ctypes.data - owner.ctypes.data if array.size else 0
        view = np.ndarray(array.shape, array.dtype, copies[id(owner)], offset, array.strides)
        view.flags.writeable = array.flags.writeable
        return view

    return [copy(value) if isinstance(value, np.ndarray) else value for value in arguments]


def assert_same(got, want, ulps=0, rtol=0):
    """Any NaN matches any other; zeros must have the same sign."""
    if isinstance(want, tuple | list):
        for got_item, want_item in zip(got, want, strict=True):
            assert_same(got_item, want_item, ulps, rtol)
        return
    got, want = np.asarray(got), np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    if want.dtype.names:
        assert_same(
            *([array[name] for name in want.dtype.names] for array in (got, want)), ulps, rtol
        )
    elif want.dtype.kind == "c":
        assert_same([got.real, got.imag], [want.real, want.imag], ulps, rtol)
    elif want.dtype.kind == "f" and (ulps or rtol):
        np.testing.assert_allclose(got, want, rtol=rtol + ulps * np.finfo(want.dtype).eps)
    else:
        np.testing.assert_array_equal(got, want)
        if want.dtype.kind == "f":
            np.testing.assert_array_equal(np.signbit(got)[want == 0], np.signbit(want)[want == 0])
