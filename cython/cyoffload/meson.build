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

# Each spelling of a type, and each layout, is a type of its own to Cython.
signed_types = ['signed char', 'Py_ssize_t']
unsigned_types = ['unsigned char', 'size_t']
foreach type : ['short', 'int', 'long', 'long long']
  signed_types += [type, 'signed ' + type]
  unsigned_types += 'unsigned ' + type
endforeach
vectors = [':', '::1']
layouts = vectors + [
  ':, :',
  ':, ::1',
  '::1, :',
  ':, ::view.contiguous',
  '::view.contiguous, :',
  ':, :, :',
  ':, :, ::1',
  '::1, :, :',
  ':, :, :, :',
  ':, :, :, ::1',
  '::1, :, :, :',
]
overloads = []
macros = []
foreach total, types : {
  'long long': signed_types,
  'unsigned long long': unsigned_types,
  'float': ['float'],
  'double': ['double'],
}
  foreach type : types
    foreach name, result : {'sum': total, 'min': type, 'max': type, 'dot': total}
      cname = f'cyoffload_@name@_@type@'.underscorify()
      macros += f'#define @cname@ cyoffload_@name@'
      foreach layout : name == 'dot' ? vectors : layouts
        arguments = f'const @type@[@layout@] x' + (name == 'dot' ? ', ...' : '')
        overloads += f'cdef extern @result@ @name@ "@cname@/*@layout@*/"(@arguments@) except? 113 nogil'
      endforeach
    endforeach
  endforeach
endforeach

configure_file(
  input: '_reductions.pxi.in',
  output: '_reductions.pxi',
  configuration: {
    'interface': fs.read('../../runtime/include/cyoffload_pxd.h'),
    'macros': '\n'.join(macros),
    'overloads': '\n' + '\n'.join(overloads),
  },
  install_dir: py.get_install_dir() / 'cyoffload',
  install_tag: 'python-runtime',
)

install_subdir(
  '.',
  install_dir: py.get_install_dir() / 'cyoffload',
  strip_directory: true,
  exclude_files: ['meson.build', '_reductions.pxi.in', '_runtime.pyx'],
  exclude_directories: ['__pycache__', 'binding'],
  install_tag: 'python-runtime',
)
