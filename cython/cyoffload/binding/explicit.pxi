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
