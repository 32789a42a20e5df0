runtime_sources += files(
  '../launch/on_cpu.cpp',
  '../launch/on_cpu_copies.cpp',
  '../launch/on_cpu_plan.cpp',
  'crew.cpp',
  'pool.cpp',
  'processors.cpp',
  'vector_math.cpp',
)
