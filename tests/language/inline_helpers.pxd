cdef inline double smooth_step(double x) noexcept nogil:
    return x * x * (3 - 2 * x)
