runtime_sources += files(
  'arithmetic.cpp',
  'elementwise.cpp',
  'layout.cpp',
  'nest.cpp',
  'number.cpp',
  'placement.cpp',
  'recipes.cpp',
  'reduce.cpp',
  'ufuncs.cpp',
  'view.cpp',
)

subdir('ready')
