runtime_sources += files(
  'pin.cpp',
  'trace.cpp',
)
