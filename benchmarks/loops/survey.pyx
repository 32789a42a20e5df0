"""Everyday loops of many fields, written with no regard for this compiler."""

from cython.parallel cimport parallel, prange
from libc.math cimport atan2, cos, exp, fabs, floor, log, pow, sin, sqrt, tanh
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc


def column_means(const double[:, ::1] x, double[::1] out):
    cdef Py_ssize_t i, j
    cdef double total
    for j in prange(x.shape[1], nogil=True):
        total = 0
        for i in range(x.shape[0]):
            total = total + x[i, j]
        out[j] = total / x.shape[0]


def row_variances(const double[:, ::1] x, double[::1] out):
    cdef Py_ssize_t i, j
    cdef double mean, squares, delta
    for i in prange(x.shape[0], nogil=True):
        mean = 0
        squares = 0
        for j in range(x.shape[1]):
            delta = x[i, j] - mean
            mean = mean + delta / (j + 1)
            squares = squares + delta * (x[i, j] - mean)
        out[i] = squares / x.shape[1]


def sparse_product(const double[::1] values, const int[::1] columns, const int[::1] starts,
                   const double[::1] x, double[::1] out):
    cdef int i, k
    for i in prange(out.shape[0], nogil=True):
        out[i] = 0
        for k in range(starts[i], starts[i + 1]):
            out[i] += values[k] * x[columns[k]]


def median_filter(const uint8_t[:, ::1] image, uint8_t[:, ::1] out):
    cdef Py_ssize_t y, x, dy, dx, k, n
    cdef uint8_t value
    cdef uint8_t* window
    with nogil, parallel():
        window = <uint8_t*>malloc(9)
        for y in prange(1, image.shape[0] - 1):
            for x in range(1, image.shape[1] - 1):
                n = 0
                for dy in range(-1, 2):
                    for dx in range(-1, 2):
                        value = image[y + dy, x + dx]
                        k = n
                        while k > 0 and window[k - 1] > value:
                            window[k] = window[k - 1]
                            k = k - 1
                        window[k] = value
                        n = n + 1
                out[y, x] = window[4]
        free(window)


def sobel(const uint8_t[:, ::1] a, float[:, ::1] out):
    cdef int y, x, across, down
    for y in prange(1, a.shape[0] - 1, nogil=True):
        for x in range(1, a.shape[1] - 1):
            across = (a[y - 1, x + 1] + 2 * a[y, x + 1] + a[y + 1, x + 1]
                      - a[y - 1, x - 1] - 2 * a[y, x - 1] - a[y + 1, x - 1])
            down = (a[y + 1, x - 1] + 2 * a[y + 1, x] + a[y + 1, x + 1]
                    - a[y - 1, x - 1] - 2 * a[y - 1, x] - a[y - 1, x + 1])
            out[y, x] = sqrt(across * across + down * down)


def blur_clamped(const float[:, ::1] a, const float[:, ::1] weights, float[:, ::1] out):
    cdef int y, x, u, v, yy, xx, radius = weights.shape[0] // 2
    cdef int height = a.shape[0], width = a.shape[1]
    cdef float total
    for y in prange(height, nogil=True):
        for x in range(width):
            total = 0
            for u in range(-radius, radius + 1):
                for v in range(-radius, radius + 1):
                    yy = min(max(y + u, 0), height - 1)
                    xx = min(max(x + v, 0), width - 1)
                    total = total + a[yy, xx] * weights[u + radius, v + radius]
            out[y, x] = total


def life(const uint8_t[:, ::1] cells, uint8_t[:, ::1] out):
    cdef int i, j, di, dj, alive, n = cells.shape[0], m = cells.shape[1]
    for i in prange(n, nogil=True):
        for j in range(m):
            alive = 0
            for di in range(-1, 2):
                for dj in range(-1, 2):
                    if di != 0 or dj != 0:
                        alive = alive + cells[(i + di + n) % n, (j + dj + m) % m]
            out[i, j] = alive == 3 or (alive == 2 and cells[i, j] == 1)


def interpolate(const double[::1] x, const double[::1] knots, const double[::1] values,
                double[::1] out):
    cdef Py_ssize_t i, low, high, middle
    for i in prange(x.shape[0], nogil=True):
        low = 0
        high = knots.shape[0] - 1
        while high - low > 1:
            middle = (low + high) // 2
            if knots[middle] <= x[i]:
                low = middle
            else:
                high = middle
        out[i] = values[low] + (x[i] - knots[low]) * (values[high] - values[low]) / (
            knots[high] - knots[low])


def haversine(const double[::1] latitude, const double[::1] longitude, double[::1] out):
    cdef Py_ssize_t i
    cdef double a
    for i in prange(out.shape[0], nogil=True):
        a = sin((latitude[i] - 0.9) / 2) ** 2 + (
            cos(0.9) * cos(latitude[i]) * sin((longitude[i] - 0.2) / 2) ** 2)
        out[i] = 12742 * atan2(sqrt(a), sqrt(1 - a))


def lennard_jones(const double[:, ::1] r, double box, double[:, ::1] force):
    cdef Py_ssize_t i, j, k
    cdef double dx, dy, dz, r2, r6, f
    for i in prange(r.shape[0], nogil=True):
        for k in range(3):
            force[i, k] = 0
        for j in range(r.shape[0]):
            if i == j:
                continue
            dx = r[i, 0] - r[j, 0]
            dy = r[i, 1] - r[j, 1]
            dz = r[i, 2] - r[j, 2]
            dx = dx - box * floor(dx / box + 0.5)
            dy = dy - box * floor(dy / box + 0.5)
            dz = dz - box * floor(dz / box + 0.5)
            r2 = dx * dx + dy * dy + dz * dz
            if r2 < 0.09:
                r6 = 1 / (r2 * r2 * r2)
                f = 48 * r6 * (r6 - 0.5) / r2
                force[i, 0] += f * dx
                force[i, 1] += f * dy
                force[i, 2] += f * dz


def in_polygon(const double[:, ::1] points, const double[:, ::1] corners, uint8_t[::1] out):
    cdef Py_ssize_t i, a, b
    cdef bint inside
    for i in prange(points.shape[0], nogil=True):
        inside = False
        b = corners.shape[0] - 1
        for a in range(corners.shape[0]):
            if (corners[a, 1] > points[i, 1]) != (corners[b, 1] > points[i, 1]) and (
                    points[i, 0] < (corners[b, 0] - corners[a, 0]) * (points[i, 1] - corners[a, 1])
                    / (corners[b, 1] - corners[a, 1]) + corners[a, 0]):
                inside = not inside
            b = a
        out[i] = inside


def kernel_density(const double[::1] samples, const double[::1] grid, double width,
                   double[::1] out):
    cdef Py_ssize_t i, j
    for i in prange(grid.shape[0], nogil=True):
        out[i] = 0
        for j in range(samples.shape[0]):
            out[i] += exp(-0.5 * ((grid[i] - samples[j]) / width) ** 2)


def tridiagonal(const double[:, ::1] diagonal, const double[:, ::1] right, double[:, ::1] out):
    cdef Py_ssize_t s, i, n = diagonal.shape[1]
    cdef double* upper
    cdef double pivot
    with nogil, parallel():
        upper = <double*>malloc(n * sizeof(double))
        for s in prange(diagonal.shape[0]):
            upper[0] = -1 / diagonal[s, 0]
            out[s, 0] = right[s, 0] / diagonal[s, 0]
            for i in range(1, n):
                pivot = diagonal[s, i] + upper[i - 1]
                upper[i] = -1 / pivot
                out[s, i] = (right[s, i] + out[s, i - 1]) / pivot
            for i in range(n - 2, -1, -1):
                out[s, i] -= upper[i] * out[s, i + 1]
        free(upper)


def time_warping(const double[:, ::1] series, const double[::1] query, double[::1] out):
    cdef Py_ssize_t s, i, j, n = query.shape[0]
    cdef double* row
    cdef double corner, above
    with nogil, parallel():
        row = <double*>malloc((n + 1) * sizeof(double))
        for s in prange(series.shape[0]):
            for j in range(n + 1):
                row[j] = 1e300
            for i in range(series.shape[1]):
                corner = 0 if i == 0 else 1e300
                for j in range(n):
                    above = row[j + 1]
                    row[j + 1] = fabs(series[s, i] - query[j]) + min(corner, above, row[j])
                    corner = above
            out[s] = row[n]
        free(row)


def oscillators(double[::1] x, double[::1] v, double dt, int steps):
    cdef Py_ssize_t i
    cdef int _step
    for i in prange(x.shape[0], nogil=True):
        for _step in range(steps):
            v[i] += dt * (0.3 * (1 - x[i] * x[i]) * v[i] - x[i])
            x[i] += dt * v[i]


def kepler(const double[::1] anomaly, double eccentricity, double[::1] out):
    cdef Py_ssize_t i
    cdef double e, change
    for i in prange(anomaly.shape[0], nogil=True):
        e = anomaly[i]
        change = 1
        while fabs(change) > 1e-12:
            change = (e - eccentricity * sin(e) - anomaly[i]) / (1 - eccentricity * cos(e))
            e = e - change
        out[i] = e


def count_primes(int64_t limit):
    cdef int64_t n, d, count = 0
    cdef bint prime
    for n in prange(2, limit, nogil=True, schedule="dynamic", chunksize=64):
        prime = True
        d = 2
        while d * d <= n:
            if n % d == 0:
                prime = False
                break
            d = d + 1
        count += prime
    return count


def collatz(int[::1] out):
    cdef Py_ssize_t i
    cdef uint64_t n
    cdef int steps
    for i in prange(out.shape[0], nogil=True):
        n = i + 1
        steps = 0
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps = steps + 1
        out[i] = steps


def row_hashes(const uint8_t[:, ::1] rows, uint32_t[::1] out):
    cdef Py_ssize_t i, j
    cdef uint32_t h
    for i in prange(rows.shape[0], nogil=True):
        h = 2166136261U
        for j in range(rows.shape[1]):
            h = (h ^ rows[i, j]) * 16777619U
        out[i] = h


def gamma_table(const uint16_t[:, ::1] raw, const uint8_t[::1] table, uint8_t[:, ::1] out):
    cdef Py_ssize_t y, x
    for y in prange(raw.shape[0], nogil=True):
        for x in range(raw.shape[1]):
            out[y, x] = table[raw[y, x]]


def blend(const uint8_t[:, :, ::1] front, uint8_t[:, :, ::1] back):
    cdef Py_ssize_t y, x, c
    cdef int alpha
    for y in prange(front.shape[0], nogil=True):
        for x in range(front.shape[1]):
            alpha = front[y, x, 3]
            for c in range(3):
                back[y, x, c] = (front[y, x, c] * alpha + back[y, x, c] * (255 - alpha)) // 255


def heat_3d(const double[:, :, ::1] u, const double[:, :, ::1] k, double[:, :, ::1] out):
    cdef Py_ssize_t x, y, z
    for x in prange(1, u.shape[0] - 1, nogil=True):
        for y in range(1, u.shape[1] - 1):
            for z in range(1, u.shape[2] - 1):
                out[x, y, z] = u[x, y, z] + k[x, y, z] * (
                    u[x - 1, y, z] + u[x + 1, y, z] + u[x, y - 1, z] + u[x, y + 1, z]
                    + u[x, y, z - 1] + u[x, y, z + 1] - 6 * u[x, y, z])


def red_black(double[:, ::1] u, int colour):
    cdef Py_ssize_t i, j
    for i in prange(1, u.shape[0] - 1, nogil=True):
        for j in range(1 + (i + colour) % 2, u.shape[1] - 1, 2):
            u[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])


def shortest_paths(double[:, ::1] d):
    cdef Py_ssize_t i, j, k
    for k in range(min(d.shape[0], 20)):
        for i in prange(d.shape[0], nogil=True):
            for j in range(d.shape[0]):
                if d[i, k] + d[k, j] < d[i, j]:
                    d[i, j] = d[i, k] + d[k, j]


def eliminate(double[:, ::1] a):
    cdef Py_ssize_t i, j, k, n = a.shape[0]
    cdef double factor
    for k in range(min(n - 1, 20)):
        for i in prange(k + 1, n, nogil=True):
            factor = a[i, k] / a[k, k]
            for j in range(k, n):
                a[i, j] -= factor * a[k, j]


def rolling_maximum(const double[::1] x, int window, double[::1] out):
    cdef Py_ssize_t i, j
    cdef double best
    for i in prange(x.shape[0], nogil=True):
        best = x[i]
        for j in range(max(0, i - window + 1), i):
            if x[j] > best:
                best = x[j]
        out[i] = best


def autocorrelation(const double[::1] x, double[::1] out):
    cdef Py_ssize_t lag, t
    cdef double total
    for lag in prange(out.shape[0], nogil=True):
        total = 0
        for t in range(x.shape[0] - lag):
            total = total + x[t] * x[t + lag]
        out[lag] = total


def logistic_loss(const float[:, ::1] x, const float[::1] w, const float[::1] y):
    cdef Py_ssize_t i, j
    cdef double z, loss = 0
    for i in prange(x.shape[0], nogil=True):
        z = 0
        for j in range(x.shape[1]):
            z = z + x[i, j] * w[j]
        loss += log(1 + exp(-y[i] * z))
    return loss


def small_products(const double[:, :, ::1] a, const double[:, :, ::1] b, double[:, :, ::1] out):
    cdef Py_ssize_t n, i, j, k
    for n in prange(a.shape[0], nogil=True):
        for i in range(3):
            for j in range(3):
                out[n, i, j] = 0
                for k in range(3):
                    out[n, i, j] += a[n, i, k] * b[n, k, j]


def polynomial(const double complex[::1] z, const double[::1] c, double complex[::1] out):
    cdef Py_ssize_t i, k
    cdef double complex value
    for i in prange(z.shape[0], nogil=True):
        value = 0
        for k in range(c.shape[0]):
            value = value * z[i] + c[k]
        out[i] = value


def max_pool(const float[:, :, ::1] a, float[:, :, ::1] out):
    cdef Py_ssize_t c, y, x, u, v
    cdef float best
    for c in prange(out.shape[0], nogil=True):
        for y in range(out.shape[1]):
            for x in range(out.shape[2]):
                best = a[c, 2 * y, 2 * x]
                for u in range(2):
                    for v in range(2):
                        best = max(best, a[c, 2 * y + u, 2 * x + v])
                out[c, y, x] = best


def walk_trees(const float[:, ::1] x, const int[:, ::1] feature, const float[:, ::1] threshold,
               double[::1] out):
    cdef Py_ssize_t i, tree, node
    for i in prange(x.shape[0], nogil=True):
        out[i] = 0
        for tree in range(feature.shape[0]):
            node = 0
            while feature[tree, node] >= 0:
                if x[i, feature[tree, node]] <= threshold[tree, node]:
                    node = 2 * node + 1
                else:
                    node = 2 * node + 2
            out[i] += threshold[tree, node]


def masked_mean(const double[::1] x):
    cdef Py_ssize_t i, count = 0
    cdef double total = 0
    for i in prange(x.shape[0], nogil=True):
        if x[i] == x[i] and x[i] > 0.5:
            total += x[i]
            count += 1
    return total / count


def back_project(const float[:, ::1] sinogram, const float[::1] cosines, const float[::1] sines,
                 float[:, ::1] out):
    cdef int y, x, a, k, n = out.shape[0]
    cdef float t
    for y in prange(n, nogil=True):
        for x in range(n):
            for a in range(sinogram.shape[0]):
                t = (x - n // 2) * cosines[a] + (y - n // 2) * sines[a] + n // 2
                k = <int>t
                if 0 <= k < n - 1:
                    out[y, x] += sinogram[a, k] + (t - k) * (sinogram[a, k + 1] - sinogram[a, k])


def gelu(const float[::1] x, float[::1] out):
    cdef Py_ssize_t i
    for i in prange(x.shape[0], nogil=True):
        out[i] = 0.5 * x[i] * (1 + tanh(0.7978845608 * (x[i] + 0.044715 * pow(x[i], 3))))


def take_rows(const double[:, ::1] a, const int64_t[::1] rows, double[:, ::1] out):
    cdef Py_ssize_t i, j
    for i in prange(rows.shape[0], nogil=True):
        for j in range(a.shape[1]):
            out[i, j] = a[rows[i], j]


def ranks(const double[:, ::1] x, int[:, ::1] out):
    cdef Py_ssize_t i, j, k
    for i in prange(x.shape[0], nogil=True):
        for j in range(x.shape[1]):
            out[i, j] = 0
            for k in range(x.shape[1]):
                if x[i, k] < x[i, j]:
                    out[i, j] += 1


def cumulative_rows(const double[:, ::1] x, double[:, ::1] out):
    cdef Py_ssize_t i, j
    for i in prange(x.shape[0], nogil=True):
        out[i, 0] = x[i, 0]
        for j in range(1, x.shape[1]):
            out[i, j] = out[i, j - 1] + x[i, j]


def row_argmax(const float[:, ::1] x, int64_t[::1] out):
    cdef Py_ssize_t i, j, best
    for i in prange(x.shape[0], nogil=True):
        best = 0
        for j in range(1, x.shape[1]):
            if x[i, j] > x[i, best]:
                best = j
        out[i] = best


def ising_energy(const signed char[:, ::1] spins):
    cdef Py_ssize_t i, j, n = spins.shape[0]
    cdef long energy = 0
    for i in prange(n, nogil=True):
        for j in range(n):
            energy -= spins[i, j] * (spins[(i + 1) % n, j] + spins[i, (j + 1) % n])
    return energy
