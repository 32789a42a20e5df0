"""Loads a module that the oracle built, without the time that importing Cython takes."""

import importlib.util
import sys


def load(library):
    name = library.name.rpartition("-")[0]
    spec = importlib.util.spec_from_file_location(name, library)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    sys.modules.pop(name, None)
    return module
