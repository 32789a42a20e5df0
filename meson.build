project(
  'cyoffload',
  version: '0.3.0',
  license: 'MIT',
  meson_version: '>=1.3',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=1'],
)

supported = host_machine.system() == 'linux' and host_machine.cpu_family() == 'x86_64'
if not get_option('runtime').enable_auto_if(supported).enabled()
  subdir('cython/portable')
  subdir_done()
endif

add_languages('cpp', native: false)
subdir('runtime')
if get_option('python')
  subdir('cython/cyoffload')
endif
if get_option('tests')
  subdir('tests/runtime')
endif
