"""The `build_ext` that `cyoffload.build` offers."""

from setuptools.command import build_ext as stock

from . import _hooking


class build_ext(stock.build_ext):
    """The `build_ext` of setuptools, which extends Cython's, with the loops offloaded."""

    def build_extensions(self) -> None:
        with _hooking.hooked():
            super().build_extensions()
