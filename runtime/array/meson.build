runtime_sources += files(
  'layout.cpp',
  'nest.cpp',
  'number.cpp',
)

subdir('ready')
