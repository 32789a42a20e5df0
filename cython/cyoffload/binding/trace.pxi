# The binding of traces.

cdef extern from "schedule/trace.hpp" namespace "cyoffload::schedule" nogil:
    cdef cppclass Record:
        string file, function, device, reason
        int line, thread_cap
        double start, seconds, predicted_seconds
        int64_t iterations, bytes_to_device, bytes_to_host


cdef extern from "schedule/watch.hpp" nogil:
    cdef cppclass TraceWatch "cyoffload::schedule::Watch":
        int64_t open_trace(bint other_threads) except +
        vector[Record] read_trace(int64_t) except +
        vector[Record] close_trace(int64_t) except +


cdef TraceWatch* trace_watch() noexcept:
    return <TraceWatch*>&runtime().watch


def open_trace(bint other_threads):
    return trace_watch().open_trace(other_threads)


def read_trace(int64_t trace):
    """The launches since the last read."""
    return launch_fields(trace_watch().read_trace(trace))


def close_trace(int64_t trace):
    """The launches since the last read."""
    return launch_fields(trace_watch().close_trace(trace))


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
