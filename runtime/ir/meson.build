runtime_sources += files(
  'evaluate.cpp',
  'expr.cpp',
  'math.cpp',
  'parse.cpp',
  'print.cpp',
  'region.cpp',
  'sexpr.cpp',
  'verify.cpp',
  'walk.cpp',
)
