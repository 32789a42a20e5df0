"""Lets one text serve as OpenCL C and as CUDA."""

import functools

import cyoffload

PRELUDES = {
    "opencl": (
        "#define KERNEL kernel\n#define GLOBAL global\n"
        "#define ID(axis, letter) get_global_id(axis)\n"
    ),
    "cuda": (
        '#define KERNEL extern "C" __global__\n#define GLOBAL\n'
        "#define ID(axis, letter) (blockIdx.letter * blockDim.letter + threadIdx.letter)\n"
    ),
}
SOURCE = """
typedef float real;
typedef struct { int count; double weight; } Pair;

KERNEL void axpy(GLOBAL const float* x, GLOBAL float* y, real alpha, short offset) {
    y[ID(0, x)] += alpha * x[ID(0, x)] + offset;
}
KERNEL void weigh(GLOBAL Pair* pairs, Pair factor, float2 shift) {
    pairs[ID(0, x)].count += factor.count;
    pairs[ID(0, x)].weight = pairs[ID(0, x)].weight * factor.weight + shift.x - shift.y;
}
KERNEL void count(GLOBAL int* cells, int width, int height) {
    cells[(ID(2, z) * height + ID(1, y)) * width + ID(0, x)] += 1;
}
"""


def language_of(device):
    return device.partition(":")[0]


@functools.cache
def kernel_for(device, name, source=SOURCE):
    language = language_of(device)
    kernel = cyoffload.Kernel(PRELUDES[language] + source, name, language)
    return functools.partial(kernel, device=device)
