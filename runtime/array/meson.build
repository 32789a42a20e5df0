runtime_sources += files(
  'arithmetic.cpp',
  'copy.cpp',
  'copy_loops.cpp',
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
