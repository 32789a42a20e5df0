/* The C interface between built modules and the runtime.
   Modules carry a copy of this text, so structs only ever grow at their ends. */
#ifndef CYOFFLOAD_H
#define CYOFFLOAD_H

#include <stddef.h>
#include <stdint.h>

/* One argument or result: docs/ir.md gives the order and the encoding. */
typedef union cyoffload_slot {
  int64_t i;
  double f;
  void* p;
} cyoffload_slot;

/* What the module must do after asking for a launch. */
enum {
  CYOFFLOAD_DONE = 0,   /* Nothing: the `out` slots hold the results. */
  CYOFFLOAD_FAILED = 1, /* Raise `call.error`; the `out` slots hold the results so far. */
  CYOFFLOAD_SERIAL = 2, /* Run the original loop from `call.resume`, as if there were no OpenMP. */
  CYOFFLOAD_STOCK = 3,  /* Run the whole original loop as stock Cython would. */
  CYOFFLOAD_RAISED = 4  /* Nothing ran, and a Python exception is set: propagate it. */
};

enum { CYOFFLOAD_BASELINE = 0, CYOFFLOAD_AVX2 = 1, CYOFFLOAD_AVX512 = 2 };

/* A run of iterations for the module's CPU code. */
typedef struct cyoffload_task {
  const cyoffload_slot* arguments;
  const cyoffload_slot* locals; /* Memory for each `local` array whose size is not a constant. */
  int64_t begin, end;
  cyoffload_slot* state; /* Receives the region's state variables. */
  int64_t stopped_at;    /* With `error`: the iteration that failed. */
  int32_t error;
  int64_t inner_begin, inner_end; /* The iterations to run of the variant's `shared_loop`. */
  void* const* calls;             /* For each of the variant's `calls`; null if it is lacking. */
  const int64_t* local_trips;     /* For each of `locals`: the trips that it has room for. */
} cyoffload_task;

/* The task's `locals[index]` needs `factor` bytes for each trip of that `for` statement, or for
   each byte of that `allocate` statement. With a negative `statement`, it is for each byte of
   array `~statement`, up to the last that the launch touches. */
typedef struct cyoffload_local {
  int32_t index, statement, factor;
} cyoffload_local;

/* One version of a region's CPU code. */
typedef struct cyoffload_variant {
  void (*run)(cyoffload_task* task);
  int32_t instruction_set;
  const char* assumes; /* What a launch must show before it may run this version. */
  const char* calls;   /* The vector libm functions that it uses, each followed by a space. */
  const cyoffload_local* locals;
  int32_t local_count;
  int32_t shared_loop;  /* The inner loop that threads may divide, if it is independent; or -1. */
  int32_t widened_loop; /* The busiest loop that runs in SIMD lanes, or -1. */
  int32_t least_trips;  /* Of that loop, for the lanes to pay. */
  int32_t granule;      /* It does best on a multiple of this many iterations. */
  int32_t gain;         /* Roughly how many times faster it is than the original loop. */
} cyoffload_variant;

typedef struct cyoffload_region {
  uint32_t size; /* Of this struct, as the module knew it. */
  int32_t line;
  const char* file;
  const char* function;
  const char* pin;    /* From the file header, or null. */
  const char* reason; /* Why it is left to Cython, or null. */
  int32_t fallback;   /* CYOFFLOAD_SERIAL or CYOFFLOAD_STOCK: how the original loop is to run. */
  int32_t variant_count;
  const cyoffload_variant* variants; /* The best comes first; the last assumes nothing. */
  const char* ir;                    /* Null when it is left to Cython. */
  void* loaded;                      /* The runtime's; starts as null. */
  /* Regions of their own that look at the data before a launch, or null: docs/ir.md. */
  const struct cyoffload_region *inspector, *search;
  double tiny_cycles; /* With less work than this the module runs the original loop unasked. */
  /* Until `pass_until`, in nanoseconds of CLOCK_MONOTONIC_COARSE, less than this is tiny too. */
  volatile double pass_cycles;
  volatile int64_t pass_until;
  /* Not 0: under OpenMP, each thread allocates its own copy of the pointers that are `dead`. */
  int32_t own_scratch;
} cyoffload_region;

/* Runs body(context, thread) on up to `threads` threads of the module's OpenMP team. */
typedef void (*cyoffload_team)(int32_t threads, void (*body)(void* context, int32_t thread),
                               void* context);

/* One run of host code that cannot see arrays between its launches, so that they may stay on a
   device. It starts as zeros. */
typedef struct cyoffload_scope {
  void* state;     /* The runtime's. Not null: call `show` before the host can see any array. */
  int32_t watched; /* Not 0: even the tiniest launch must enter the runtime. */
  int32_t raises;  /* Not 0: the module calls `show_or_raise` instead of `show`. */
} cyoffload_scope;

/* One launch. */
typedef struct cyoffload_call {
  uint32_t size;   /* Of this struct, as the module knew it. */
  int32_t threads; /* The cap from `num_threads=` and OpenMP's settings; 0 for none. */
  cyoffload_slot* arguments;
  cyoffload_team team;    /* Null in a module without OpenMP. */
  int64_t resume;         /* With CYOFFLOAD_SERIAL: the iterations before this one are done. */
  int32_t error;          /* With CYOFFLOAD_FAILED: the code of the `fail` statement. */
  int64_t ticket;         /* Not 0: call `finish` after running the original loop. */
  int32_t can_raise;      /* Not 0: the calling function can propagate CYOFFLOAD_RAISED. */
  cyoffload_scope* scope; /* Null outside one. */
  double repeats;         /* How often its scope will make this launch in all; 0 if unknown. */
  /* Not 0: run nothing, as there are no arguments. CYOFFLOAD_DONE means not pinned off. */
  int32_t only_asks;
  int32_t lent_count;
  /* The `Py_buffer.internal` of each Array that the loop has a view of. With any, the answer may be
     CYOFFLOAD_RAISED whatever `can_raise` says. */
  void* const* lent;
  /* Null, or a flag that a signal handler sets. The launch may then fail with `interrupt_error`. */
  const volatile int* interrupt;
  int32_t interrupt_error;
} cyoffload_call;

/* An Array's buffer that is *lent* may be stale on the host. Only launches may use it unannounced.
   `lent` is its `Py_buffer.internal`. A result other than 0 means that an exception is set. */
typedef struct cyoffload_lending {
  /* Until the next call, the buffers that this thread takes from that Array are lent. */
  void (*lend)(const void* array);
  /* Makes it an ordinary buffer, for good. */
  int32_t (*expose)(void* lent);
  /* The host may use these bytes until the next launch that names `lent`. Null means all. */
  int32_t (*touch)(void* lent, const void* address, int64_t bytes, int32_t writes);
} cyoffload_lending;

/* Strides are in bytes. With rank 0 it is one item. */
typedef struct cyoffload_view {
  void* data;
  ptrdiff_t itemsize;
  int32_t rank;
  const ptrdiff_t *shape, *strides;
} cyoffload_view;

/* A statement that copies or fills a view, always with items of one size. */
typedef struct cyoffload_copy_site {
  const char *file, *function, *pin; /* As in a region. */
  int32_t line;
  int32_t part_size; /* A device moves an item in parts of this many bytes: 1, 2, 4 or 8. */
  int32_t can_raise;
  void* loaded; /* The runtime's; starts as null. */
} cyoffload_copy_site;

typedef struct cyoffload_table {
  uint32_t size; /* Of this struct, as the runtime knows it. */
  /* Not 0 while a pin, a trace or the log wants to see even the tiniest launch. */
  const volatile int32_t* watched;
  int32_t (*launch)(cyoffload_region* region, cyoffload_call* call);
  void (*finish)(cyoffload_region* region, cyoffload_call* call);
  /* Makes host memory current. With `ending`, also frees the scope's state. */
  void (*show)(cyoffload_scope* scope, int32_t ending);
  const cyoffload_lending* lending;
  /* As `show`. Not 0: the device was lost as the arrays came home, and an exception is set. */
  int32_t (*show_or_raise)(cyoffload_scope* scope, int32_t ending);
  /* Copies as `to[...] = from` does, and needs no `call->arguments`. It answers CYOFFLOAD_STOCK
     when the caller must do that, as for shapes that do not agree; and then may give a ticket.
     With no site the views do not overlap, and the CPU copies them unseen by any trace. */
  int32_t (*copy)(cyoffload_copy_site* site, cyoffload_call* call, const cyoffload_view* to,
                  const cyoffload_view* from);
} cyoffload_table;

#define CYOFFLOAD_CAPSULE "cyoffload._runtime.table"

#endif
