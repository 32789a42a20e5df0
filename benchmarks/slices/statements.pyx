"""The slice statements of stock Cython, each repeated so that the call counts for little."""


def copy(double[:, :] out, double[:, :] a, int repeats):
    for _ in range(repeats):
        out[...] = a


def fill(double[:, :] out, double[:, :] a, int repeats):
    for _ in range(repeats):
        out[...] = 1.5


def clear_rows(double[:, ::1] out, double[:, :] a, int repeats):
    cdef Py_ssize_t i
    for _ in range(repeats):
        for i in range(out.shape[0]):
            out[i, :] = 0


def new_copy(double[:, :] out, double[:, :] a, int repeats):
    for _ in range(repeats):
        a.copy()


def new_fortran_copy(double[:, :] out, double[:, :] a, int repeats):
    for _ in range(repeats):
        a.copy_fortran()
