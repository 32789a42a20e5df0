# The binding of traces.

cdef extern from "schedule/trace.hpp" namespace "cyoffload::schedule" nogil:
    cdef cppclass Record:
        string file, function, device, reason
        int line, thread_cap
        double start, seconds, predicted_seconds
        int64_t iterations, bytes_to_device, bytes_to_host


cdef extern from "device/process.hpp" nogil:
    cdef cppclass TimedSpan "cyoffload::device::Span":
        int activity
        double start, end

    bint c_drivers_busy "cyoffload::device::drivers_busy"()


cdef extern from "schedule/watch.hpp" nogil:
    cdef cppclass TraceWatch "cyoffload::schedule::Watch":
        int64_t open_trace(bint other_threads) except +
        vector[Record] read_trace(int64_t) except +
        vector[TimedSpan] read_spans(int64_t) except +
        vector[Record] close_trace(int64_t) except +


cdef TraceWatch* trace_watch() noexcept:
    return <TraceWatch*>&runtime().watch


def open_trace(bint other_threads):
    return trace_watch().open_trace(other_threads)


def read_trace(int64_t trace, bint close):
    """The launches and spans since the last read."""
    cdef vector[TimedSpan] spans = trace_watch().read_spans(trace)
    cdef vector[Record] records = (
        trace_watch().close_trace(trace) if close else trace_watch().read_trace(trace)
    )
    return (
        [record_fields(records[i]) for i in range(records.size())],
        [(<int>spans[i].activity, spans[i].start, spans[i].end) for i in range(spans.size())],
    )


def drivers_busy():
    """Whether a driver is starting, or compiling a kernel."""
    return c_drivers_busy()


cdef dict record_fields(const Record& record):
    return {
        "file": decoded(record.file),
        "line": record.line,
        "function": decoded(record.function),
        "device": decoded(record.device),
        "reason": decoded(record.reason),
        "start": record.start,
        "seconds": record.seconds,
        "predicted_seconds": record.predicted_seconds,
        "bytes_to_device": record.bytes_to_device,
        "bytes_to_host": record.bytes_to_host,
        "iterations": record.iterations,
        "thread_cap": record.thread_cap,
    }
