runtime_sources += files(
  'cpu_code.cpp',
  'cpu_cost.cpp',
  'cpu_draft.cpp',
  'cpu_function.cpp',
  'cpu_lanes.cpp',
  'cpu_variants.cpp',
  'entry.cpp',
  'kernel.cpp',
  'kernel_source.cpp',
  'mapping.cpp',
  'module.cpp',
  'obstacles.cpp',
  'prepared.cpp',
  'sample.cpp',
  'techniques.cpp',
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
