"""The hook into stock Cython, and the lowering of its loops to the IR."""

from .hook import explain, install, uninstall
from .report import RegionReport, omit_from_names

__all__ = ["RegionReport", "explain", "install", "omit_from_names", "uninstall"]
