runtime_sources += files(
  'process.cpp',
  'pxd.cpp',
)
