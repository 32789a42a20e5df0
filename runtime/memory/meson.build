runtime_sources += files(
  'box.cpp',
  'staging.cpp',
  'workspace.cpp',
)
