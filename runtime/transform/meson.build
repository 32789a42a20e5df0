runtime_sources += files(
  'accumulate.cpp',
  'buffers.cpp',
  'device_region.cpp',
  'grid.cpp',
  'group_reduce.cpp',
  'inductions.cpp',
  'prepare.cpp',
  'promote.cpp',
  'results.cpp',
  'simplify.cpp',
  'speculate.cpp',
)
