from cython.parallel cimport prange
from libc.math cimport M_SQRT1_2, erfc, exp, expf, log, sqrt


cdef inline double normal_cdf(double z) noexcept nogil:
    return 0.5 * erfc(-z * M_SQRT1_2)


def black_scholes(const double[::1] spot, const double[::1] strike, const double[::1] years,
                  double rate, double volatility, double[::1] out):
    """The price of each European call."""
    cdef Py_ssize_t i
    cdef double spread, d1, discounted
    cdef double drift = rate + 0.5 * volatility * volatility
    for i in prange(out.shape[0], nogil=True):
        spread = volatility * sqrt(years[i])
        d1 = (log(spot[i] / strike[i]) + drift * years[i]) / spread
        discounted = strike[i] * exp(-rate * years[i])
        out[i] = spot[i] * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)


def softmax(const float[:, ::1] scores, float[:, ::1] out):
    cdef Py_ssize_t row, j, width = scores.shape[1]
    cdef float top, total
    for row in prange(scores.shape[0], nogil=True):
        top = scores[row, 0]
        for j in range(1, width):
            if scores[row, j] > top:
                top = scores[row, j]
        total = 0
        for j in range(width):
            out[row, j] = expf(scores[row, j] - top)
            total = total + out[row, j]
        for j in range(width):
            out[row, j] /= total
