runtime_sources = []
runtime_includes = [include_directories('.', 'include')]
runtime_dependencies = [
  dependency('fmt'),
  dependency('nlohmann_json'),
  dependency('threads'),
  dependency('dl'),
]

# Each folder depends only on those before it.
foreach folder : [
  'ir',
  'analysis',
  'transform',
  'emit',
  'compile',
  'cpu',
  'device',
  'memory',
  'schedule',
  'launch',
  'array',
  'handwritten',
  'exchange',
  'api',
]
  subdir(folder)
endforeach

# Files of a batch share their template instances, so their private names must not clash.
in_batches = get_option('precompile') ? ['unity=on', 'unity_size=16'] : []

runtime = declare_dependency(
  link_with: static_library(
    'cyoffload',
    runtime_sources,
    include_directories: runtime_includes,
    dependencies: runtime_dependencies,
    # Constants are folded with the arithmetic that generated code uses.
    cpp_args: ['-ffp-contract=off'],
    cpp_pch: get_option('precompile') ? ['pch/common.hpp'] : [],
    override_options: in_batches,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  ),
  include_directories: runtime_includes,
  dependencies: runtime_dependencies,
)
