runtime_sources += files(
  'operations.cpp',
  'region.cpp',
  'rows.cpp',
  'walk.cpp',
)
