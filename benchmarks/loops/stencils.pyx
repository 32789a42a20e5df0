from cython.parallel cimport prange


def jacobi(double[:, ::1] old, double[:, ::1] new, int steps):
    """Relaxes Laplace's equation; the edges are held fixed."""
    cdef Py_ssize_t y, x, height = old.shape[0], width = old.shape[1]
    for _ in range(steps):
        for y in prange(1, height - 1, nogil=True):
            for x in range(1, width - 1):
                new[y, x] = (old[y - 1, x] + old[y + 1, x] + old[y, x - 1] + old[y, x + 1]) / 4
        old, new = new, old


cdef struct Cell:
    double f[9]


cdef int[9] EX = [0, 1, 0, -1, 0, 1, -1, -1, 1]
cdef int[9] EY = [0, 0, 1, 0, -1, 1, 1, -1, -1]
cdef double[9] WEIGHT = [4.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9,
                         1.0 / 36, 1.0 / 36, 1.0 / 36, 1.0 / 36]


def lattice_boltzmann(Cell[:, ::1] old, Cell[:, ::1] new, double omega, int steps):
    """D2Q9: each inner cell pulls from its neighbours, then relaxes towards equilibrium."""
    cdef Py_ssize_t y, x, height = old.shape[0], width = old.shape[1]
    cdef int q
    cdef double f, density, ux, uy, along, equilibrium
    for _ in range(steps):
        for y in prange(1, height - 1, nogil=True):
            for x in range(1, width - 1):
                density = 0
                ux = 0
                uy = 0
                for q in range(9):
                    f = old[y - EY[q], x - EX[q]].f[q]
                    density = density + f
                    ux = ux + f * EX[q]
                    uy = uy + f * EY[q]
                ux = ux / density
                uy = uy / density
                for q in range(9):
                    f = old[y - EY[q], x - EX[q]].f[q]
                    along = 3 * (EX[q] * ux + EY[q] * uy)
                    equilibrium = WEIGHT[q] * density * (
                        1 + along + 0.5 * along * along - 1.5 * (ux * ux + uy * uy))
                    new[y, x].f[q] = f + omega * (equilibrium - f)
        old, new = new, old
