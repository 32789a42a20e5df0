"""Host loops around regions."""

from cython.parallel cimport prange
from libc.math cimport sqrt

cimport cython


def relax(double[:, :] old, double[:, :] new, int steps):
    cdef Py_ssize_t y, x
    for _ in range(steps):
        for y in prange(1, old.shape[0] - 1, nogil=True):
            for x in range(1, old.shape[1] - 1):
                new[y, x] = (old[y - 1, x] + old[y + 1, x] + old[y, x - 1] + old[y, x + 1]) / 4
        old, new = new, old


def settle(double[::1] old, double[::1] new, int tolerance):
    """Stops on a sum, and swaps through a third view."""
    cdef Py_ssize_t i, changed, steps = 0
    cdef double[::1] spare
    with nogil:
        while True:
            changed = 0
            for i in prange(old.shape[0]):
                new[i] = old[i] / 2
                changed += old[i] > 1
            steps += 1
            if sqrt(changed) <= tolerance:
                break
            spare = old
            old = new
            new = spare
    return steps, changed


def chain(double[::1] a, double[::1] b, double[::1] c):
    cdef Py_ssize_t i
    for i in prange(a.shape[0], nogil=True):
        b[i] = a[i] + 1
    cdef double scale = 1.0 / len(a)
    for i in prange(a.shape[0], nogil=True):
        c[i] = b[i] * scale


def exchange(double[:] a, double[:] b, steps):
    cdef Py_ssize_t i
    for _ in range(steps):
        for i in prange(a.shape[0], nogil=True):
            a[i] = 2 * a[i] + 1
        for i in prange(b.shape[0], nogil=True):
            if b[i] > 3:
                b[i] = b[i] - 3


def shift_pointers(double[::1] a, double[::1] b, int steps):
    cdef Py_ssize_t i, n = a.shape[0]
    cdef double* old = &a[0]
    cdef double* new = &b[0]
    for _ in range(steps):
        for i in prange(1, n - 1, nogil=True):
            new[i] = old[i - 1] - old[i + 1]
        old, new = new, old


def count(unsigned char[::1] keys, long[::1] counts, int steps):
    cdef Py_ssize_t i
    for _ in range(steps):
        for i in prange(keys.shape[0], nogil=True):
            counts[keys[i]] += 1
        for i in prange(keys.shape[0], nogil=True):
            keys[i] = keys[i] * 5 + 1


def count_down(double[::1] a, double[::1] inverse, int last, int steps):
    """Fails in a region when an element reaches 0, and on the host at step `last`."""
    cdef Py_ssize_t i
    cdef int step = -1
    cdef double weight
    try:
        for step in range(steps):
            weight = 1.0 / (last - step)
            for i in prange(a.shape[0], nogil=True):
                a[i] = a[i] - 1
            for i in prange(a.shape[0], nogil=True):
                inverse[i] = weight / a[i]
    except ZeroDivisionError:
        return step, a[1], inverse[0]


@cython.boundscheck(False)
@cython.wraparound(False)
def stray(double[::1] table, long[::1] index, double[::1] out, int steps):
    cdef Py_ssize_t i
    for _ in range(steps):
        for i in prange(index.shape[0], nogil=True):
            out[i] = out[i] + table[index[i]]
            index[i] = index[i] + 1


def sample(double[::1] a, int every, int last):
    cdef Py_ssize_t i
    cdef int step
    seen = []
    for step in range(1000):
        for i in prange(a.shape[0], nogil=True):
            a[i] = a[i] + 1
        if step % every == every - 1:
            seen.append(a[0])
            a[1] = 0
        elif step == last:
            return seen


def skip_ahead(double[::1] a, int steps):
    """Leaves a scope by `continue` and by `break`."""
    cdef Py_ssize_t i
    cdef int step
    seen = []
    for step in range(steps):
        seen.append(a[0])
        for i in prange(a.shape[0], nogil=True):
            a[i] = a[i] + 1
        if step == 1:
            continue
        if step == 3:
            break
        for i in prange(a.shape[0], nogil=True):
            a[i] = a[i] * 2
    return seen, a[0]


def read_element(double[::1] a, int steps):
    cdef Py_ssize_t i
    cdef double first
    for _ in range(steps):
        first = a[0]
        for i in prange(a.shape[0], nogil=True):
            a[i] = a[i] + first


def bound_by_element(double[::1] a, int steps):
    cdef Py_ssize_t i
    for _ in range(steps):
        for i in prange(<Py_ssize_t>a[0], nogil=True):
            a[i] = a[i] + 1


cdef void halve_first(double[::1] a) noexcept nogil:
    a[0] /= 2


def call_helper(double[::1] a, int steps):
    cdef Py_ssize_t i
    for _ in range(steps):
        for i in prange(a.shape[0], nogil=True):
            a[i] = a[i] + 1
        halve_first(a)


def read_viewed_scalar(double[::1] a, int steps):
    cdef Py_ssize_t i
    cdef double value = 1, total = 0
    cdef double[::1] view = <double[:1]>&value
    for _ in range(steps):
        for i in prange(view.shape[0], nogil=True):
            view[i] = view[i] + a[i]
        total += value
    return total


def release(double[::1] a, make_doomed):
    cdef Py_ssize_t i
    cdef double[::1] doomed = make_doomed()
    for _ in range(3):
        for i in prange(a.shape[0], nogil=True):
            a[i] = a[i] + 1
            doomed[i] = doomed[i] + 1
        doomed = a


cdef class Field:
    cdef double[::1] old, next
    cdef double time

    def __init__(self, old, new):
        self.old, self.next = old, new

    cdef double advance(self, int steps):
        cdef Py_ssize_t i
        for _ in range(steps):
            for i in prange(self.old.shape[0], nogil=True):
                self.next[i] = self.old[i] + self.time
            self.time += 0.5
            self.old, self.next = self.next, self.old
        return self.time


def advance_field(old, new, steps):
    return Field(old, new).advance(steps)


cdef double pulse(int step) nogil:
    return 1.0 / (step + 1)


cdef void add_to(double[::1] old, double[::1] new, double amount) noexcept nogil:
    cdef Py_ssize_t i
    for i in prange(old.shape[0]):
        new[i] = old[i] + amount


cdef int there_and_back(double[::1] a, double[::1] b, double amount) except -1 nogil:
    add_to(a, b, amount)
    add_to(b, a, 1 / amount)
    return 2


def step_by_helpers(double[::1] a, double[::1] b, int zero_at, int steps):
    """An argument divides by zero at step `zero_at`."""
    cdef int step, launches = 0
    cdef double amount
    try:
        with nogil:
            for step in range(steps):
                amount = pulse(step)
                launches = there_and_back(a, b, amount / (zero_at - step))
    except ZeroDivisionError:
        launches = -1
    a[0] = 0
    add_to(a, b, 1)
    return launches, b[0], b[1]


cdef void add_own_table(double[::1] a, double value) noexcept nogil:
    cdef Py_ssize_t i
    cdef double[2] table
    for i in prange(2):
        table[i] = value + i
    for i in prange(a.shape[0]):
        a[i] = a[i] + table[i & 1]


def call_helper_with_an_array(double[::1] a, int steps):
    cdef int step
    for step in range(steps):
        add_own_table(a, step)
