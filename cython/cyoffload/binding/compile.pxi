# The binding of what builds and `explain` ask of the runtime.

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
        bint own_scratch, yields

    cdef cppclass BuiltRegion:
        string code, reason
        vector[string] support, slots, results, devices
        int reason_line
        bint serial

    BuiltRegion c_build_region "cyoffload::compile::build_region"(const Source&) except +
    string c_show_region "cyoffload::compile::show_region"(string, string) except +
    vector[string] c_describe_region "cyoffload::compile::describe_region"(string) except +


cdef extern from "compile/entry.hpp" namespace "cyoffload::compile" nogil:
    string c_module_prelude "cyoffload::compile::module_prelude"() except +


def module_prelude():
    return decoded(c_module_prelude())


def math_functions():
    """The arity of each libm function that the IR knows, by name."""
    cdef MathFunctions table = c_math_functions()
    cdef const MathFunction* rows = table.data()
    return {
        decoded(string(rows[i].name.data(), rows[i].name.size())): rows[i].arity
        for i in range(table.size())
    }


def build_region(
    *, symbol, file, function, int line, pin="", ir="", reason="", own_scratch=False, yields=False
):
    """The C code for one region, with the fields of `compile::BuiltRegion`."""
    cdef Source source
    source.symbol = encoded(symbol)
    source.file = encoded(file)
    source.function = encoded(function)
    source.line = line
    source.pin = encoded(pin)
    source.ir = encoded(ir)
    source.reason = encoded(reason)
    source.own_scratch = own_scratch
    source.yields = yields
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


def describe_region(ir):
    """What is done to a region, a line for each thing."""
    return all_decoded(c_describe_region(encoded(ir)))


cdef extern from "device/files.hpp" nogil:
    cdef cppclass Folder "std::filesystem::path":
        const string& native()

    Folder c_cache_folder "cyoffload::device::cache_folder"() except +


def cache_folder():
    """Where kernels and history are kept. Empty if the user has no home."""
    cdef Folder folder = c_cache_folder()
    return decoded(folder.native())


cdef extern from "array/copy.hpp" nogil:
    string c_copy_ir "cyoffload::array::copy_ir"(int, long long, long long, bint) except +


def copy_ir(int rank, long long itemsize, long long part_size, bint fills):
    """The IR of a stock slice statement, which the runtime makes at first use."""
    return decoded(c_copy_ir(rank, itemsize, part_size, fills))
