# What `Array` uses of the runtime.

from libcpp cimport bool as cpp_bool
from libcpp.memory cimport shared_ptr


cdef extern from "launch/lending.hpp" namespace "cyoffload::launch" nogil:
    cdef cppclass Member:
        const Info& info()

    cdef cppclass ByteSpan "cyoffload::memory::Span":
        int64_t begin, end

    cdef enum class Use:
        Read
        Write
        Overwrite

    cdef cppclass Storage:
        char* host()
        ByteSpan all()
        Member* device()
        void move_to(Member*) except +raise_translated
        bint shared()
        int64_t bytes_to_device()
        int64_t bytes_to_host()

    cdef cppclass HostAccess:
        HostAccess(shared_ptr[Storage], vector[ByteSpan], Use, int64_t) except +raise_translated

    cdef cppclass Export:
        Export(shared_ptr[Storage], vector[ByteSpan], bint, int64_t, bint) except +raise_translated

        @staticmethod
        bint lending(const void*)

    void c_synchronize "cyoffload::launch::synchronize"(Runtime&) except +raise_translated
    void fetch_all_storages(Runtime&)


cdef extern from "array/view.hpp" namespace "cyoffload::array" nogil:
    cdef enum class Element:
        Bool
        I8
        I16
        I32
        I64
        U8
        U16
        U32
        U64
        F32
        F64
        C64
        C128
        Opaque

    cdef cppclass DType:
        Element element
        int64_t itemsize

    cdef cppclass Layout:
        vector[int64_t] shape, strides
        int64_t offset
        int rank()
        int64_t size()

    cdef cppclass MaybeLayout "std::optional<cyoffload::array::Layout>":
        bint has_value()
        Layout value()

    cdef cppclass View:
        shared_ptr[Storage] storage
        Layout layout
        DType type
        bint operator==(const View&)
        char* data()
        int64_t bytes()
        vector[ByteSpan] runs(bint exact) except +raise_translated
        bint has_gaps()

    View make_view(Runtime&, Layout, DType, bint zeroed) except +raise_translated
    Layout dense(vector[int64_t], int64_t itemsize) except +raise_translated
    Layout dense_like(const Layout&, int64_t itemsize) except +raise_translated
    bint is_c_contiguous(const Layout&, int64_t itemsize)
    bint is_f_contiguous(const Layout&, int64_t itemsize)
    void select_index "cyoffload::array::select"(Layout&, int, int64_t) except +raise_translated
    void slice_axis "cyoffload::array::slice"(Layout&, int, int64_t, int64_t, int64_t)
    void insert_axis(Layout&, int) except +raise_translated
    Layout transposed(const Layout&, const vector[int64_t]&) except +raise_translated
    vector[int64_t] completed_shape(vector[int64_t], int64_t) except +raise_translated
    MaybeLayout reshaped(const Layout&, const vector[int64_t]&, int64_t) except +raise_translated


ctypedef const View* ViewPointer


cdef extern from "array/placement.hpp" namespace "cyoffload::array" nogil:
    Member* find_member "cyoffload::array::member_named"(Runtime&, string) except +raise_translated
    void pin_storage(Runtime&, Storage&, string) except +raise_translated
    Member* place(Runtime&, const vector[ViewPointer]&) except +raise_translated

    cdef cppclass HostRun:
        HostRun(Runtime&, string, const vector[ViewPointer]&) except +raise_translated
        void finish() except +raise_translated


cdef extern from "array/elementwise.hpp" namespace "cyoffload::array" nogil:
    ctypedef union Slot "cyoffload_slot":
        int64_t i
        double f

    cdef cppclass Recipes:
        Recipes(Runtime&) except +

    cdef cppclass Term:
        const View* view
        Element element
        Slot real, imag

    Layout result_layout(const vector[Term]&, int64_t itemsize) except +raise_translated
    bint apply_on "cyoffload::array::apply"(
        Recipes&, Member&, const string&, const View&, const vector[Term]&
    ) except +raise_translated
    bint copy_on "cyoffload::array::copy"(
        Recipes&, Member&, const View& output, const View& input
    ) except +raise_translated


cdef extern from "array/ufuncs.hpp" namespace "cyoffload::array" nogil:
    cdef cppclass Formula:
        cpp_bool operator bool()

    Formula find_ufunc(const string&, Element) except +


cdef extern from "array/reduce.hpp" namespace "cyoffload::array" nogil:
    cdef enum class Reduction:
        Sum
        Min
        Max
        Mean

    Layout reduced_layout(const Layout&, const vector[int64_t]&, int64_t) except +raise_translated
    bint reduce_on "cyoffload::array::reduce"(
        Recipes&, Member&, Reduction, const View& output, const View& input
    ) except +raise_translated


cdef Recipes* recipes = new Recipes(runtime())
