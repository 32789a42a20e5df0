runtime_sources += files(
  'c_dialect.cpp',
  'cuda_dialect.cpp',
  'gpu_dialect.cpp',
  'opencl_dialect.cpp',
  'printer.cpp',
  'scalar_spelling.cpp',
  'spellings.cpp',
  'vector_arithmetic.cpp',
  'vector_calls.cpp',
  'vector_dialect.cpp',
  'vector_memory.cpp',
)
