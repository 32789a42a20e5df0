# cython: language_level=3
"""The binding to the C++ runtime. It converts values and holds no logic."""

from cpython.pycapsule cimport PyCapsule_New
from libc.stdint cimport int64_t
from libcpp.string cimport string
from libcpp.vector cimport vector

import atexit
import sys

from cyoffload._errors import DeviceError


cdef extern from "ir/math.hpp" namespace "cyoffload::ir" nogil:
    cdef cppclass Name "std::string_view":
        const char* data()
        size_t size()

    cdef cppclass MathFunction:
        Name name
        int arity

    cdef cppclass MathFunctions "std::span<const cyoffload::ir::MathFunction>":
        const MathFunction* data()
        size_t size()

    MathFunctions c_math_functions "cyoffload::ir::math_functions"()


cdef extern from "compile/module.hpp" namespace "cyoffload::compile" nogil:
    cdef cppclass Source:
        string symbol, file, function, pin, ir, reason
        int line

    cdef cppclass BuiltRegion:
        string code, reason
        vector[string] support, slots, results, devices
        int reason_line
        bint serial

    BuiltRegion c_build_region "cyoffload::compile::build_region"(const Source&) except +
    string c_show_region "cyoffload::compile::show_region"(string, string) except +


cdef extern from "schedule/pin.hpp" namespace "cyoffload::schedule" nogil:
    cdef cppclass Pin:
        pass

    Pin c_parse_pin "cyoffload::schedule::parse_pin"(string) except +
    string to_text(const Pin&) except +


cdef extern from "schedule/trace.hpp" namespace "cyoffload::schedule" nogil:
    cdef cppclass Record:
        string file, function, device, reason
        int line, thread_cap
        double seconds, predicted_seconds
        int64_t iterations, bytes_to_device, bytes_to_host


cdef extern from "api/process.hpp" nogil:
    const char* CYOFFLOAD_CAPSULE

    cdef cppclass Watch "cyoffload::schedule::Watch":
        vector[string] leave_pin() except +
        int64_t open_trace(bint other_threads) except +
        vector[Record] read_trace(int64_t) except +
        vector[Record] close_trace(int64_t) except +

    cdef cppclass Pool "cyoffload::cpu::Pool":
        int limit() except +
        void set_limit(int) except +

    cdef cppclass Runtime "cyoffload::launch::Runtime":
        Watch watch
        Pool pool
        void enter_pin(string name, bint strict) except +
        void shut_down() except +

    cdef cppclass Info "cyoffload::device::Info":
        string name, kind, description
        int64_t memory


cdef extern from "api/process.hpp" namespace "cyoffload::api" nogil:
    cdef cppclass Shortfall:
        string kind, cause, cure

    cdef cppclass Survey:
        vector[Info] devices
        vector[Shortfall] problems

    ctypedef int (*Raise)(const char*) except -1

    const void* start(const vector[string]&, Raise) except +
    Runtime& runtime()
    Survey c_survey "cyoffload::api::survey"() except +
    string c_compile_cuda "cyoffload::api::compile_cuda"(const string&, int) except +


# Paths and drivers' logs need not be valid UTF-8.
cdef string encoded(text) except *:
    return text.encode("utf-8", "surrogateescape")


cdef str decoded(const string& text):
    return text.decode("utf-8", "surrogateescape")


cdef list all_decoded(const vector[string]& texts):
    return [decoded(texts[i]) for i in range(texts.size())]


def math_functions():
    """The arity of each libm function that the IR knows, by name."""
    cdef MathFunctions table = c_math_functions()
    cdef const MathFunction* rows = table.data()
    return {
        decoded(string(rows[i].name.data(), rows[i].name.size())): rows[i].arity
        for i in range(table.size())
    }


def build_region(*, symbol, file, function, int line, pin="", ir="", reason=""):
    """The C code for one region, with the fields of `compile::BuiltRegion`."""
    cdef Source source
    source.symbol = encoded(symbol)
    source.file = encoded(file)
    source.function = encoded(function)
    source.line = line
    source.pin = encoded(pin)
    source.ir = encoded(ir)
    source.reason = encoded(reason)
    cdef BuiltRegion built = c_build_region(source)
    return {
        "code": decoded(built.code),
        "support": all_decoded(built.support),
        "slots": all_decoded(built.slots),
        "results": all_decoded(built.results),
        "devices": all_decoded(built.devices),
        "reason": decoded(built.reason),
        "reason_line": built.reason_line,
        "serial": built.serial,
    }


def show_region(ir, what):
    """A region's prepared IR, or its code for "cpu", "opencl" or "cuda"."""
    return decoded(c_show_region(encoded(ir), encoded(what)))


def parse_pin(text):
    """The usual spelling of a device name. Starts no driver."""
    try:
        return decoded(to_text(c_parse_pin(encoded(text))))
    except ValueError as error:
        raise DeviceError(*error.args) from None


def compile_cuda(source, int arch):
    """The CUBIN for an architecture such as 90. Raises RuntimeError with NVRTC's log."""
    cdef string text = encoded(source), binary
    with nogil:
        binary = c_compile_cuda(text, arch)
    return binary


def survey():
    """The devices, and what keeps others from being found."""
    cdef Survey found
    try:
        with nogil:
            found = c_survey()
    except ValueError as error:
        raise DeviceError(*error.args) from None
    return (
        [device_fields(found.devices[i]) for i in range(found.devices.size())],
        [problem_fields(found.problems[i]) for i in range(found.problems.size())],
    )


cdef tuple device_fields(const Info& info):
    return decoded(info.name), decoded(info.kind), decoded(info.description), info.memory


cdef tuple problem_fields(const Shortfall& problem):
    return decoded(problem.kind), decoded(problem.cause), decoded(problem.cure)


def enter_pin(name, bint strict):
    cdef string text = encoded(name)
    try:
        with nogil:
            runtime().enter_pin(text, strict)
    except ValueError as error:
        raise DeviceError(*error.args) from None


def leave_pin():
    """Ends the thread's innermost pin, and lists the launches that missed it if it was strict."""
    return all_decoded(runtime().watch.leave_pin())


def open_trace(bint other_threads):
    return runtime().watch.open_trace(other_threads)


def read_trace(int64_t trace):
    """The launches since the last read."""
    return launch_fields(runtime().watch.read_trace(trace))


def close_trace(int64_t trace):
    """The launches since the last read."""
    return launch_fields(runtime().watch.close_trace(trace))


cdef list launch_fields(const vector[Record]& records):
    return [record_fields(records[i]) for i in range(records.size())]


cdef dict record_fields(const Record& record):
    return {
        "file": decoded(record.file),
        "line": record.line,
        "function": decoded(record.function),
        "device": decoded(record.device),
        "reason": decoded(record.reason),
        "seconds": record.seconds,
        "predicted_seconds": record.predicted_seconds,
        "bytes_to_device": record.bytes_to_device,
        "bytes_to_host": record.bytes_to_host,
        "iterations": record.iterations,
        "thread_cap": record.thread_cap,
    }


def thread_limit():
    return runtime().pool.limit()


def set_thread_limit(int threads):
    runtime().pool.set_limit(threads)


def _shut_down():
    with nogil:
        runtime().shut_down()


cdef int raise_device_error(const char* message) except -1 with gil:
    raise DeviceError(message.decode("utf-8", "replace"))


cdef object start_runtime():
    cdef vector[string] folders
    for folder in sys.path:
        if isinstance(folder, str):
            folders.push_back(encoded(folder))
    return PyCapsule_New(<void*>start(folders, raise_device_error), CYOFFLOAD_CAPSULE, NULL)


table = start_runtime()
atexit.register(_shut_down)


include "binding/array.pxi"
include "binding/explicit.pxi"
include "binding/operations.pxi"
