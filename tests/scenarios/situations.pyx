cimport cyoffload
from cython.parallel cimport prange
from libc.stdint cimport uint64_t


cdef extern from * nogil:
    """
    #include <omp.h>
    #include <setjmp.h>
    #include <signal.h>
    #include <sys/time.h>

    /* As cysignals does for Sage: the handler jumps, on whichever thread it finds itself. */
    static sigjmp_buf escape;
    static void jump(int number) { siglongjmp(escape, number); }

    static void alarm_in(long microseconds) {
      const struct itimerval once = {{0, 0}, {0, microseconds}};
      signal(SIGALRM, jump);
      setitimer(ITIMER_REAL, &once, NULL);
    }
    #define jumped_back() sigsetjmp(escape, 1)

    /* As a C library with threads of its own does. */
    static void on_each_thread(int threads, void (*call)(void*, int), void* context) {
    #pragma omp parallel num_threads(threads)
      call(context, omp_get_thread_num());
    }
    """
    void alarm_in(long microseconds)
    int jumped_back()
    void on_each_thread(int threads, void (*call)(void*, int) noexcept nogil, void* context)


def add_one(double[:] a):
    cdef Py_ssize_t i
    for i in prange(a.shape[0], nogil=True):
        a[i] += 1


cdef void relax_in_rounds(double[:] a, Py_ssize_t steps, Py_ssize_t rounds) noexcept nogil:
    cdef Py_ssize_t i, _round, _step
    cdef double v
    for _round in range(rounds):
        for i in prange(a.shape[0]):
            v = a[i]
            for _step in range(steps):
                v = v / 1.5 + 1
            a[i] = v


def relax(double[:] a, Py_ssize_t steps, Py_ssize_t rounds=1):
    with nogil:
        relax_in_rounds(a, steps, rounds)


def total(const double[:] a):
    with nogil:
        result = cyoffload.sum(a)
    return result


def count(const unsigned char[:] bins, long[:] counts):
    cdef Py_ssize_t i
    for i in prange(bins.shape[0], nogil=True):
        counts[bins[i]] += 1


def mark(unsigned char[:] a):
    cdef Py_ssize_t i
    for i in prange(a.shape[0], nogil=True):
        a[i] += <unsigned char>(i >> 28) + 1


def sum_of_indexes(Py_ssize_t n):
    cdef Py_ssize_t i
    cdef uint64_t result = 0
    for i in prange(n, nogil=True):
        result += i
    return result


cdef int checked(Py_ssize_t i, Py_ssize_t bad) except -1 nogil:
    if i == bad:
        with gil:
            raise KeyError(i)
    return 1


cdef long count_checked(Py_ssize_t n, Py_ssize_t bad) except -1 nogil:
    cdef Py_ssize_t i
    cdef long result = 0
    for i in prange(n):
        result += checked(i, bad)
    return result


def count_with_the_gil_held(Py_ssize_t n, Py_ssize_t bad):
    return count_checked(n, bad)


cdef double[:, :] shared_rows


cdef void relax_row(void* context, int thread) noexcept nogil:
    relax_in_rounds(shared_rows[thread], 100, 1)


def relax_from_openmp(double[:, :] rows):
    global shared_rows
    shared_rows = rows
    with nogil:
        on_each_thread(rows.shape[0], relax_row, NULL)


cdef void keep_launching(double[:] a, double[:] b, int how) noexcept nogil:
    while True:
        if how == 0:
            relax_in_rounds(a, 20, 1)
        elif how == 1:
            relax_in_rounds(a, 20, 50)
        else:
            cyoffload.axpy(1, b, a)


def launch_until_a_jump(double[:] a, double[:] b, int how, long microseconds):
    with nogil:
        if not jumped_back():
            alarm_in(microseconds)
            keep_launching(a, b, how)
