"""`%load_ext cyoffload`. Importing this package does not import IPython."""

import sys
from contextlib import ExitStack
from typing import Any

_loaded = ExitStack()


def load_ipython_extension(shell: Any) -> None:
    from . import progress, sage
    from .magic import CyoffloadMagics

    _loaded.close()
    shell.register_magics(CyoffloadMagics)
    _loaded.callback(shell.magics_manager.magics["cell"].pop, "cyoffload")
    _loaded.enter_context(progress.of_drivers(shell))
    if "sage.all" in sys.modules:
        _loaded.enter_context(sage.offloaded())


def unload_ipython_extension(shell: Any) -> None:
    _loaded.close()
