runtime_sources += files(
  'arguments.cpp',
  'binding.cpp',
  'bytes.cpp',
  'kernel.cpp',
  'operands.cpp',
  'shape.cpp',
)
