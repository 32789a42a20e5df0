runtime_sources += files(
  'process.cpp',
)
