# The package without its runtime, in pure Python.
py = import('python').find_installation(pure: true)

py.install_sources('_runtime.py', subdir: 'cyoffload')
install_subdir(
  '../cyoffload',
  install_dir: py.get_install_dir(),
  exclude_files: ['meson.build', '_runtime.pyx', '__init__.pxd', '_explicit.pxi', '_reductions.pxi.in'],
  exclude_directories: ['__pycache__', 'binding'],
  install_tag: 'python-runtime',
)
