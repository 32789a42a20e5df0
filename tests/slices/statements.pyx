"""The slice statements that stock Cython accepts."""
import numpy as np


cdef packed struct Pixel:
    unsigned char red, green, blue


def copy_1(double[:] out, double[:] a):
    out[:] = a


def copy_2(short[:, :] out, const short[:, :] a):
    with nogil:
        out[...] = a


def copy_3(double complex[:, :, :] out, double complex[:, :] a):
    out[...] = a


def copy_pixels(Pixel[:, :] out, Pixel[:, :] a):
    out[...] = a


def fill_3(float[:, :, :] out, float value):
    out[...] = value


def fill_column(double complex[:, :] out, value):
    out[:, 0] = value


def new_copies(const double[:, :] a):
    return np.asarray(a.copy()), np.asarray(a.copy_fortran())


def copy_objects(object[:] out, object[:] a):
    out[:] = a
