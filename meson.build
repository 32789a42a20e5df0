project(
  'cyoffload',
  'cpp',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>=1.3',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=1'],
)

subdir('runtime')
if get_option('python')
  subdir('cython/cyoffload')
endif
if get_option('tests')
  subdir('tests/runtime')
endif
