"""python tests/scenarios/soak.py [LAUNCHES]

Makes a million launches from 16 threads, with changing sizes and pins, and checks each result.
It prints the memory in use after each round, and fails if that grows in the second half.
"""

import ctypes
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

import oracle

import cyoffload

THREADS, ROUNDS = 16, 10
LARGEST = 200_000
LAUNCHES_IN_A_STEP = 8
MIB = 2**20
# The allocator and the pools wander by this much. A leak of 16 bytes for each launch is more.
ALLOWANCE = {"heap": 6 * MIB, "resident": 48 * MIB, "device": 32 * MIB, "threads": 2, "files": 0}


class MallocInfo(ctypes.Structure):
    _names = ("arena", "chunks", "fast", "maps", "mapped", "most", "small", "used", "free", "top")
    _fields_ = tuple((name, ctypes.c_size_t) for name in _names)


def device_memory():
    """What NVIDIA's driver holds for this process, through CUDA and OpenCL."""
    if all(device.kind != "cuda" for device in cyoffload.devices()):
        return 0
    query = ["nvidia-smi", "--query-compute-apps=pid,used_memory", "--format=csv,noheader,nounits"]
    rows = [line.split(",") for line in subprocess.check_output(query, text=True).splitlines()]
    (used,) = {int(mib) for pid, mib in rows if int(pid) == os.getpid()}
    return used * MIB


def usage():
    libc = ctypes.CDLL(None)
    libc.malloc_trim(0)
    libc.mallinfo2.restype = MallocInfo
    heap = libc.mallinfo2()
    return {
        "heap": heap.used + heap.mapped,
        "resident": int(Path("/proc/self/statm").read_text().split()[1])
        * os.sysconf("SC_PAGESIZE"),
        "device": device_memory(),
        "threads": len(list(Path("/proc/self/task").iterdir())),
        "files": len(list(Path("/proc/self/fd").iterdir())),
    }


def step(situations, random, pin, size):
    """Loops, a scope, a reduction of the .pxd, and an Array."""
    a = np.zeros(2 * size)[:: random.choice([2, -2, 1])][:size]
    with cyoffload.device(pin):
        situations.add_one(a)
        situations.relax(a, 0, 3)
        situations.add_one(a)
        kept = cyoffload.asarray(a)
        situations.add_one(kept)
        situations.add_one(kept)
        assert situations.total(kept) == 4 * size


def work(situations, pins, seed, steps):
    random = np.random.default_rng(seed)
    for number in range(steps):
        size, pin = int(LARGEST ** random.random() ** 2), pins[random.integers(len(pins))]
        if number % 16:
            step(situations, random, pin, size)
            continue
        with cyoffload.trace() as trace:
            step(situations, random, pin, size)
        assert len(trace.launches) == LAUNCHES_IN_A_STEP, trace
        assert pin in ("auto", "off") or {each.device for each in trace.launches} == {pin}, trace


def main(launches=1_000_000):
    source = Path(__file__).with_name("situations.pyx")
    situations = oracle.load(oracle.compile_module(source, offload=True))
    first_of_each_kind = {device.kind: device.name for device in reversed(cyoffload.devices())}
    pins = ["auto", "off", *first_of_each_kind.values()]
    steps = -(-int(launches) // (ROUNDS * THREADS * LAUNCHES_IN_A_STEP))
    print("Pins:", *pins)
    print("| Launches | Seconds | Heap, MiB | Resident, MiB | Device, MiB | Threads | Files |")
    print("|" + "---:|" * 7)
    history, start = [], time.monotonic()
    with ThreadPoolExecutor(THREADS) as pool:
        for done in range(1, ROUNDS + 1):
            seeds = range(done * THREADS, (done + 1) * THREADS)
            list(pool.map(lambda seed: work(situations, pins, seed, steps), seeds))
            history.append(now := usage())
            cells = [f"{now[name] / MIB:.1f}" for name in ("heap", "resident", "device")]
            count, seconds = done * THREADS * steps * LAUNCHES_IN_A_STEP, time.monotonic() - start
            row = [f"{count:,}", f"{seconds:.0f}", *cells, now["threads"], now["files"]]
            print("|", " | ".join(map(str, row)), "|", flush=True)
    for name, allowance in ALLOWANCE.items():
        if history[-1][name] > max(each[name] for each in history[: ROUNDS // 2]) + allowance:
            sys.exit(f"The use of {name} grew.")


if __name__ == "__main__":
    main(*sys.argv[1:])
