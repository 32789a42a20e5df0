# The binding of `Kernel`, of the thin layer in __init__.pxd, and of exchange with other libraries.

cdef extern from "device/signature.hpp" namespace "cyoffload::device" nogil:
    cdef enum class Category(char):
        Unknown
        Signed
        Float
        Struct

    cdef cppclass ItemType:
        Category category
        int64_t bytes


cdef extern from "handwritten/kernel.hpp" nogil:
    """
    #include "exchange/dlpack.hpp"

    static int explicit_trouble(std::string& message) {
      try {
        throw;
      } catch (const std::exception& error) {
        message = error.what();
        if (dynamic_cast<const cyoffload::handwritten::WrongArgument*>(&error)) return 1;
        return dynamic_cast<const cyoffload::exchange::NotExchangeable*>(&error) ? 2 : 0;
      }
    }
    """
    int explicit_trouble(string& message)


cdef int raise_explicit() except -1:
    """As `raise_translated`, with two more kinds."""
    cdef string message
    kind = (None, TypeError, BufferError)[explicit_trouble(message)]
    if kind is None:
        return raise_translated()
    raise kind(decoded(message))


cdef ItemType item_type(dtype) except *:
    cdef ItemType item
    cdef char letter = ord(dtype.kind)
    if dtype.hasobject or not dtype.isnative:
        raise TypeError(f"a device takes plain data in the machine's byte order, not {dtype!r}")
    item.category = <Category>letter if letter in b"biufc" else Category.Struct
    item.bytes = dtype.itemsize
    return item


include "explicit_exchange.pxi"
include "explicit_kernel.pxi"
include "explicit_layer.pxi"
