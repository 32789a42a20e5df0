from cython.parallel cimport prange
from libc.stdint cimport uint64_t


def mandelbrot(int limit, int[:, ::1] out):
    cdef Py_ssize_t y, x, height = out.shape[0], width = out.shape[1]
    cdef double cr, ci, zr, zi
    cdef int n
    for y in prange(height, nogil=True, schedule="dynamic"):
        for x in range(width):
            cr = -2.0 + 3.0 * x / width
            ci = -1.5 + 3.0 * y / height
            zr = 0
            zi = 0
            n = 0
            while n < limit and zr * zr + zi * zi <= 4:
                zr, zi = zr * zr - zi * zi + cr, 2 * zr * zi + ci
                n = n + 1
            out[y, x] = n


cdef inline uint64_t xorshift(uint64_t state) noexcept nogil:
    state ^= state << 13
    state ^= state >> 7
    return state ^ (state << 17)


def fern(const uint64_t[::1] seeds, int length, int[:, ::1] hits):
    """Barnsley's fern: each seed starts a random walk, and every visit to a pixel counts."""
    cdef Py_ssize_t walker, row, column, height = hits.shape[0], width = hits.shape[1]
    cdef uint64_t state
    cdef double x, y, chance
    cdef int _
    for walker in prange(seeds.shape[0], nogil=True):
        state = seeds[walker]
        x = 0
        y = 0
        for _ in range(length):
            state = xorshift(state)
            chance = (state >> 11) / 9007199254740992.0
            if chance < 0.01:
                x, y = 0, 0.16 * y
            elif chance < 0.86:
                x, y = 0.85 * x + 0.04 * y, -0.04 * x + 0.85 * y + 1.6
            elif chance < 0.93:
                x, y = 0.2 * x - 0.26 * y, 0.23 * x + 0.22 * y + 1.6
            else:
                x, y = -0.15 * x + 0.28 * y, 0.26 * x + 0.24 * y + 0.44
            column = <Py_ssize_t>((x + 3) / 6 * width)
            row = <Py_ssize_t>(y / 10.1 * height)
            if 0 <= row < height and 0 <= column < width:
                hits[row, column] += 1
