add_languages('c', 'cython', native: false)
py = import('python').find_installation(pure: false)

probe = executable(
  'cyoffload-probe',
  probe_source,
  dependencies: runtime,
  install: true,
  install_dir: py.get_install_dir() / 'cyoffload',
)

py.extension_module(
  '_runtime',
  '_runtime.pyx',
  dependencies: runtime,
  link_depends: probe,
  override_options: ['cython_language=cpp'],
  subdir: 'cyoffload',
  install: true,
)

install_subdir(
  '.',
  install_dir: py.get_install_dir() / 'cyoffload',
  strip_directory: true,
  exclude_files: ['meson.build', '_runtime.pyx'],
  exclude_directories: ['__pycache__', 'binding'],
  install_tag: 'python-runtime',
)
