runtime_sources += files(
  'entry.cpp',
  'kernel.cpp',
  'kernel_source.cpp',
  'module.cpp',
  'obstacles.cpp',
  'prepared.cpp',
  'sample.cpp',
)

fs = import('fs')
runtime_sources += configure_file(
  input: 'embedded.cpp.in',
  output: 'embedded.cpp',
  configuration: {
    'interface': fs.read('../include/cyoffload.h'),
    'prelude': fs.read('prelude.h.in'),
  },
)
runtime_sources += files('../launch/inspect.cpp')
