# cython: language_level=3
"""The binding to the C++ runtime. It converts values and holds no logic."""

from cpython.exc cimport PyErr_Clear, PyErr_SetObject
from cpython.pycapsule cimport PyCapsule_New
from libc.stdint cimport int64_t
from libcpp.string cimport string
from libcpp.vector cimport vector

import atexit
import os
import sys

from cyoffload._errors import DeviceError


cdef extern from "schedule/pin.hpp" namespace "cyoffload::schedule" nogil:
    cdef cppclass Pin:
        pass

    Pin c_parse_pin "cyoffload::schedule::parse_pin"(string) except +
    string to_text(const Pin&) except +


cdef extern from "api/process.hpp" nogil:
    const char* CYOFFLOAD_CAPSULE

    cdef cppclass Watch "cyoffload::schedule::Watch":
        vector[string] leave_pin() except +

    cdef cppclass Pool "cyoffload::cpu::Pool":
        int limit() except +
        void set_limit(int) except +

    cdef cppclass SeatedFleet "cyoffload::launch::Fleet":
        void take_seat(int)

    cdef cppclass Runtime "cyoffload::launch::Runtime":
        Watch watch
        Pool pool
        SeatedFleet fleet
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


def thread_limit():
    return runtime().pool.limit()


def set_thread_limit(int threads):
    runtime().pool.set_limit(threads)


def take_seat(int seat):
    runtime().fleet.take_seat(seat)


def _shut_down():
    with nogil:
        runtime().shut_down()


cdef extern from "<unistd.h>" nogil:
    """
    // For a callback that takes the GIL. An interpreter that is exiting ends a daemon thread there
    // by unwinding its stack, which would abort in the runtime. The thread waits here instead.
    struct Callback {
      bool returned = false;
      ~Callback() {
        while (!returned && !Py_IsInitialized()) pause();
      }
    };
    """
    cdef cppclass Callback:
        bint returned


cdef int raise_device_error(const char* message) except -1 nogil:
    cdef Callback callback
    with gil:
        PyErr_Clear()  # It outranks an error that was on its way out.
        PyErr_SetObject(DeviceError, message.decode("utf-8", "replace"))
    callback.returned = True
    return -1


cdef object start_runtime():
    cdef vector[string] folders
    for folder in sys.path:
        if isinstance(folder, str):
            folders.push_back(encoded(folder))
    return PyCapsule_New(<void*>start(folders, raise_device_error), CYOFFLOAD_CAPSULE, NULL)


table = start_runtime()
atexit.register(_shut_down)


include "binding/array.pxi"
include "binding/compile.pxi"
include "binding/explicit.pxi"
include "binding/operations.pxi"
include "binding/trace.pxi"
