add_languages('c', 'cython', native: false)
py = import('python').find_installation(pure: false)

py.extension_module(
  '_runtime',
  '_runtime.pyx',
  dependencies: runtime,
  override_options: ['cython_language=cpp'],
  subdir: 'cyoffload',
  install: true,
)
