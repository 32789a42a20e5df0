# An argument of a kernel in the thin layer. Both sides of __init__.pxd include this, and built
# modules keep their copy, so it never changes.

cdef enum:
    _BUFFER_ARGUMENT = 0
    _INTEGER_ARGUMENT = 1
    _REAL_ARGUMENT = 2
    _BYTES_ARGUMENT = 3
    _LOCAL_ARGUMENT = 4

ctypedef struct KernelArgument:
    int kind
    const void* pointer
    long long integer
    double real
