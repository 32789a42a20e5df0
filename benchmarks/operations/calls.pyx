cimport cyoffload
from cython cimport floating


def repeat(str name, const floating[:, :] x, floating[:, :] y, int times):
    """Calls from Cython, as users do. Returns the last result."""
    cdef int operation = ["copy", "fill", "axpy", "sum", "max", "dot", "matmul"].index(name)
    cdef double result = 0
    with nogil:
        for _ in range(times):
            if operation == 0:
                cyoffload.copy(x, y)
            elif operation == 1:
                cyoffload.fill(y, 3)
            elif operation == 2:
                cyoffload.axpy(2, x, y)
            elif operation == 3:
                result = cyoffload.sum(x)
            elif operation == 4:
                result = cyoffload.max(x)
            elif operation == 5:
                result = cyoffload.dot(x[0], y[0])
            else:
                cyoffload.matmul(x, x, y)
    return result
