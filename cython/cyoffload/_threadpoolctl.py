"""Lets threadpoolctl limit the runtime's threads, without paying for its import."""

import sys

from . import _runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any


def register_when_imported() -> None:
    if "threadpoolctl" in sys.modules:
        _register(sys.modules["threadpoolctl"])
    else:
        sys.meta_path.insert(0, _ImportWatcher())


class _ImportWatcher:
    """Finds no module of its own. It has `_register` run after threadpoolctl's code."""

    def __init__(self) -> None:
        self._asking = False

    def find_spec(self, name: str, *_: object) -> "ModuleSpec | None":
        if name != "threadpoolctl" or self._asking:
            return None
        from importlib.util import find_spec

        self._asking = True  # Python holds its import lock around this method.
        try:
            spec = find_spec(name)
        finally:
            self._asking = False
        if spec is not None:
            spec.loader = _RegisteringLoader(spec.loader)  # type: ignore[assignment]
        return spec


class _RegisteringLoader:
    def __init__(self, loader: "Any") -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "Any") -> None:
        self._loader.exec_module(module)
        _register(module)


def _register(threadpoolctl: "Any") -> None:
    if not hasattr(threadpoolctl, "register"):  # Before 3.2.
        return

    class Controller(threadpoolctl.LibController):
        # The pool stands in for OpenMP, so limits meant for prange loops reach it.
        user_api = "openmp"
        internal_api = "cyoffload"
        filename_prefixes = ("_runtime.",)
        check_symbols = ("cyoffload_interface_size",)

        def get_num_threads(self) -> int:
            return _runtime.thread_limit()

        def set_num_threads(self, num_threads: int) -> None:
            _runtime.set_thread_limit(num_threads)

        def get_version(self) -> None:
            return None

    threadpoolctl.register(Controller)
