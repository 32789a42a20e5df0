project('polynomial', 'c', 'cython')

py = import('python').find_installation(pure: false)
py.extension_module('polynomial', 'polynomial.pyx', install: true)
