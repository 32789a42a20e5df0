runtime_sources += files(
  'dlpack.cpp',
  'known_memory.cpp',
  'shares.cpp',
)

# A GPU machine where nothing can be installed still has the header if it has CuPy.
if not meson.get_compiler('cpp').has_header('dlpack/dlpack.h')
  cupy = run_command(
    import('python').find_installation(),
    '-c',
    'from importlib.util import find_spec; print(find_spec("cupy").submodule_search_locations[0])',
    check: false,
  )
  assert(cupy.returncode() == 0, 'dlpack/dlpack.h was not found: install libdlpack-dev')
  runtime_dependencies += declare_dependency(
    compile_args: '-I@0@/_core/include/cupy/_dlpack'.format(cupy.stdout().strip()),
  )
endif
