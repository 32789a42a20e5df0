# The functions of __init__.pxd.


cdef extern from "api/pxd.hpp" nogil:
    """
    // How NumPy's PyUFuncObject begins, in every version.
    struct UfuncHead {
      PyObject_HEAD
      int nin, nout, nargs, identity;
      decltype(cyoffload::array::ready::Gufunc::loop)* functions;
      void** data;
    };

    static cyoffload::array::ready::Gufunc loop_of(PyObject* ufunc, Py_ssize_t index) {
      const auto* head = reinterpret_cast<const UfuncHead*>(ufunc);
      return {head->functions[index], head->data ? head->data[index] : nullptr};
    }
    """
    ctypedef struct Gufunc "cyoffload::array::ready::Gufunc":
        pass

    Gufunc loop_of(object ufunc, Py_ssize_t index)

    cdef cppclass Operations "cyoffload::array::ready::Operations":
        Operations(Runtime&, Gufunc (*find_product)(const char*) noexcept nogil) except +

    void c_operate "cyoffload::api::operate"(Operations&, void*) except +raise_translated
    int exchange_pin "cyoffload::api::exchange_pin"(int) except +raise_translated

cdef Gufunc find_product(const char* element_name) noexcept nogil:
    """NumPy's own loop, which calls whichever BLAS NumPy has, and needs no GIL."""
    cdef Callback callback
    with gil:
        product = numpys_product(element_name.decode())
    callback.returned = True
    return product

cdef Gufunc numpys_product(str element_name) except *:
    np = numpy()
    code = np.dtype(element_name).char
    return loop_of(np.matmul, np.matmul.types.index(f"{code}{code}->{code}"))

cdef Operations* operations = new Operations(runtime(), find_product)

cdef api int _operate(void* request) except -1 nogil:
    c_operate(operations[0], request)
    return 0

cdef api int pin(int device) except -1 nogil:
    return exchange_pin(device)
