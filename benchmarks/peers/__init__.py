"""The workloads as each peer would have them, under the names of the Cython functions."""
