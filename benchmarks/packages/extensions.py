"""extensions.py RECIPE FOLDER FILE...: builds some of a package's .pyx files into FOLDER.

Run it where the package's sources are. RECIPE is a `catalogue.Recipe`, as JSON.
"""

import json
import sys
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Distribution, Extension

recipe, folder, files = json.loads(sys.argv[1]), sys.argv[2], sys.argv[3:]
extensions = [
    Extension(
        ".".join(Path(file).with_suffix("").parts),
        [file, *recipe["c_sources"]],
        language="c++" if Path(file).name in recipe["cplus"] else "c",
        include_dirs=[np.get_include()],
        extra_compile_args=["-fopenmp"],
        extra_link_args=["-fopenmp"],
    )
    for file in files
]
for extension in extensions:  # One at a time, so that an interrupted build keeps what it made.
    translated = cythonize(
        extension,
        compiler_directives={"language_level": 3, **recipe["directives"]},
        compile_time_env=recipe["constants"],
    )
    command = Distribution({"ext_modules": translated}).get_command_obj("build_ext")
    command.build_lib = folder
    command.ensure_finalized()
    command.run()
