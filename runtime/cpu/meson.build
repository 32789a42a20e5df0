runtime_sources += files(
  'crew.cpp',
  'pool.cpp',
  'processors.cpp',
  'vector_math.cpp',
)
