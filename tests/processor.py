"""What this machine's processor can run."""

from pathlib import Path

_FLAGS = {"baseline": "sse2", "avx2": "avx2", "avx512": "avx512vl"}
# A wider one would quietly run a narrower one's code.
INSTRUCTION_SETS = [
    name for name, flag in _FLAGS.items() if flag in Path("/proc/cpuinfo").read_text().split()
]
