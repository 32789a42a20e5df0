/* The C side of `cimport cyoffload`. Modules carry a copy of this text, so nothing in it may change
   its meaning: a new operation takes a new number, and a new layout a new function in the .pxd. */
#ifndef CYOFFLOAD_PXD_H
#define CYOFFLOAD_PXD_H

#include <stddef.h>
#ifdef _OPENMP
#include <omp.h>
#endif

enum {
  CYOFFLOAD_OP_COPY = 0,
  CYOFFLOAD_OP_FILL = 1,
  CYOFFLOAD_OP_AXPY = 2,
  CYOFFLOAD_OP_SUM = 3,
  CYOFFLOAD_OP_MIN = 4,
  CYOFFLOAD_OP_MAX = 5,
  CYOFFLOAD_OP_DOT = 6,
  CYOFFLOAD_OP_MATMUL = 7
};

/* A pin is one of these, plus CYOFFLOAD_PIN_KINDS times one more than its device's number. */
enum {
  CYOFFLOAD_PIN_AUTO = 0,
  CYOFFLOAD_PIN_CPU = 1,
  CYOFFLOAD_PIN_OPENCL = 2,
  CYOFFLOAD_PIN_CUDA = 3,
  CYOFFLOAD_PIN_OFF = 4,
  CYOFFLOAD_PIN_KINDS = 16
};

/* A memoryview, as Cython holds it. */
typedef struct cyoffload_operand {
  char* data;
  const ptrdiff_t *shape, *strides;
  int rank;
  char group; /* Cython's: 'I', 'U', 'R' or 'C' for a number. 0 if the view is None. */
  char readonly, indirect;
  size_t itemsize;
} cyoffload_operand;

typedef struct cyoffload_request {
  int operation;
  int threads; /* As in cyoffload_call, and so is `team`. */
  void (*team)(int threads, void (*body)(void* context, int thread), void* context);
  const cyoffload_operand* operands[3];
  long double number; /* The scalar argument, or the result. It holds any integer exactly. */
} cyoffload_request;

#ifdef Py_PYTHON_H

/* No view knows its own rank. But Cython makes each from zeros, and gives each of its axes the
   suboffset -1. */
static inline cyoffload_operand cyoffload_operand_of(char* data, const Py_ssize_t* shape,
                                                     const Py_ssize_t* strides,
                                                     const Py_ssize_t* suboffsets, int most_axes,
                                                     const Py_buffer* buffer, char group) {
  cyoffload_operand operand = {data, shape, strides, 0, group, 0, 0, 0};
  if (!buffer) return operand;
  while (operand.rank < most_axes && suboffsets[operand.rank] < 0) ++operand.rank;
  operand.readonly = (char)buffer->readonly;
  operand.indirect = buffer->suboffsets != NULL;
  operand.itemsize = (size_t)buffer->itemsize;
  return operand;
}

/* A macro, because Cython declares its own types only after this text. */
#define CYOFFLOAD_IS_VIEW(v) ((v).memview && (PyObject*)(v).memview != Py_None)
#define CYOFFLOAD_OPERAND(v)                                             \
  cyoffload_operand_of((v).data, (v).shape, (v).strides, (v).suboffsets, \
                       (int)(sizeof(v).shape / sizeof *(v).shape),       \
                       CYOFFLOAD_IS_VIEW(v) ? &(v).memview->view : NULL, \
                       CYOFFLOAD_IS_VIEW(v) ? (v).memview->typeinfo->typegroup : 0)

#ifdef _OPENMP
static inline void cyoffload_lend_team(int threads, void (*body)(void*, int), void* context) {
#pragma omp parallel num_threads(threads)
  body(context, omp_get_thread_num());
}
#endif

/* What the functions return when they have set an exception. Any type of result can hold it. */
#define CYOFFLOAD_MAY_HAVE_RAISED 113

static inline long double cyoffload_ask(int (*operate)(void*), int operation, long double number,
                                        cyoffload_operand first, cyoffload_operand second,
                                        cyoffload_operand third) {
  cyoffload_request request = {operation, 0, NULL, {&first, &second, &third}, number};
#ifdef _OPENMP
  request.team = cyoffload_lend_team;
  request.threads = omp_in_parallel() ? 1 : omp_get_max_threads();
#endif
  return operate(&request) < 0 ? CYOFFLOAD_MAY_HAVE_RAISED : request.number;
}

#define CYOFFLOAD_ASK(operation, number, first, second, third)                                 \
  cyoffload_ask(cyoffload_operate, CYOFFLOAD_OP_##operation, number, CYOFFLOAD_OPERAND(first), \
                CYOFFLOAD_OPERAND(second), CYOFFLOAD_OPERAND(third))

#define cyoffload_copy(source, out) ((int)CYOFFLOAD_ASK(COPY, 0, out, source, source))
#define cyoffload_fill(out, value) ((int)CYOFFLOAD_ASK(FILL, value, out, out, out))
#define cyoffload_axpy(alpha, x, y) ((int)CYOFFLOAD_ASK(AXPY, alpha, y, x, x))
#define cyoffload_matmul(a, b, out) ((int)CYOFFLOAD_ASK(MATMUL, 0, out, a, b))
#define cyoffload_sum(x) CYOFFLOAD_ASK(SUM, 0, x, x, x)
#define cyoffload_min(x) CYOFFLOAD_ASK(MIN, 0, x, x, x)
#define cyoffload_max(x) CYOFFLOAD_ASK(MAX, 0, x, x, x)
#define cyoffload_dot(x, y) CYOFFLOAD_ASK(DOT, 0, x, y, y)

#endif
#endif
