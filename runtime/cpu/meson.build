runtime_sources += files(
  'crew.cpp',
  'pool.cpp',
  'processors.cpp',
  'signals.cpp',
  'vector_math.cpp',
)
