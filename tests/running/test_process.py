"""Import, fork, signals, exit and the cache folder."""

import os

import pytest

ON_OPENCL = """
    a = np.zeros(1000)
    with cyoffload.device("opencl", strict=True):
        loops.add_one(a)
    assert (a == 1).all()
"""

LONG_ENOUGH_FOR_HISTORY = """
    with cyoffload.trace() as trace, cyoffload.device("cpu"):
        while sum(launch.seconds for launch in trace.launches) < 0.05:
            loops.relax(np.zeros(20_000), 1000)
"""

DRIVERS_LOADED = """
    maps = open("/proc/self/maps").read()
    print([name for name in ("libcuda", "nvrtc", "OpenCL", "pocl") if name in maps])
"""


def test_importing_is_light(python):
    code = """
    import sys
    import cyoffload
    print([name for name in ("numpy", "Cython", "threadpoolctl") if name in sys.modules])
    """
    assert python(code + DRIVERS_LOADED, imports=False).stdout == "[]\n[]\n"


def test_a_short_script_loads_no_driver(python):
    code = """
    cyoffload.devices()
    loops.relax(np.zeros(10_000), 100)
    loops.add_one(np.zeros(1_000_000))
    """
    assert python(code + DRIVERS_LOADED).stdout == "[]\n"


def test_a_module_works_without_the_runtime(python):
    code = """
    import sys
    sys.modules["cyoffload"] = None
    import loops, pinned_by_header, numpy as np
    a = np.zeros(100_000)
    loops.add_one(a)
    pinned_by_header.add_one(a)
    print(loops.total(a), "cyoffload._runtime" in sys.modules)
    """
    result = python(code, imports=False)
    assert (result.stdout, result.stderr) == ("200000.0 False\n", "")


@pytest.mark.parametrize("order", ["threadpoolctl, cyoffload", "cyoffload, threadpoolctl"])
def test_threadpoolctl_limits_the_threads(python, order):
    code = f"""
    import os
    import {order}
    import loops, numpy as np

    def threads_after_a_launch():
        loops.relax(np.zeros(10_000), 300)
        return len(os.listdir("/proc/self/task"))

    before = len(os.listdir("/proc/self/task"))
    with threadpoolctl.threadpool_limits(1, user_api="openmp"):
        assert threads_after_a_launch() == before
    (pool,) = (p for p in threadpoolctl.threadpool_info() if p["internal_api"] == "cyoffload")
    assert (threads_after_a_launch() > before) == (pool["num_threads"] > 1)
    """
    python(code, imports=False)


def test_threads_do_not_pile_onto_the_core_that_openmp_bound(python):
    code = f"""
    assert len(os.sched_getaffinity(0)) == 1
    before = set(os.listdir("/proc/self/task"))
    with cyoffload.device("cpu"):
        loops.relax(np.zeros(10_000), 300)
    workers = [int(thread) for thread in set(os.listdir("/proc/self/task")) - before]
    assert workers
    assert all(os.sched_getaffinity(worker) == {os.sched_getaffinity(0)} for worker in workers)
    """
    python(code, OMP_PROC_BIND="true", OMP_NUM_THREADS="2")


def test_a_forked_child_computes_on_the_cpu(python):
    code = """
    loops.relax(np.zeros(10_000), 100)
    if (child := os.fork()) == 0:
        b = np.zeros(1_000_000)
        with cyoffload.trace() as trace, cyoffload.device("opencl"):
            loops.add_one(b)
        print(b.sum(), trace.launches[0].device, "forked" in trace.launches[0].reason, flush=True)
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0
    """
    assert python(ON_OPENCL + code + ON_OPENCL).stdout == "1000000.0 cpu True\n"


def test_forking_while_others_compile_and_launch(python, tmp_path):
    code = """
    def keep_launching(pin):
        with cyoffload.device(pin):
            while True:
                with cyoffload.trace():
                    loops.add_one(np.zeros(50_000))

    for pin in ("opencl", "cpu"):
        threading.Thread(target=keep_launching, args=[pin], daemon=True).start()
    for _ in range(30):
        time.sleep(0.01)
        if (child := os.fork()) == 0:
            a = np.zeros(50_000)
            with cyoffload.trace(), cyoffload.device("opencl"):
                loops.add_one(a)
            os._exit(0 if (a == 1).all() else 1)
        assert os.waitpid(child, 0)[1] == 0
    """
    python(code, CYOFFLOAD_CACHE_DIR=str(tmp_path))


@pytest.mark.parametrize("delay", [0.05, 0.3])
def test_exit_while_a_kernel_compiles(python, tmp_path, delay):
    code = f"""
    cyoffload.devices()
    launch = cyoffload.device("opencl")(loops.relax)
    threading.Thread(target=launch, args=[np.zeros(100), 3], daemon=True).start()
    time.sleep({delay})
    """
    python(code, CYOFFLOAD_CACHE_DIR=str(tmp_path), POCL_KERNEL_CACHE="0")


@pytest.mark.parametrize("name", ["cpu", "opencl"])
def test_ctrl_c_arrives_and_later_launches_work(python, name):
    code = f"""
    a = np.zeros(20_000)
    with cyoffload.device("{name}", strict=True):
        loops.relax(a, 1000)
        threading.Timer(0.01, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            while True:
                loops.relax(a, 1000)
        except KeyboardInterrupt:
            a[:] = 3
            loops.relax(a, 1000)
    print(set(a.tolist()))
    """
    assert python(code).stdout == "{3.0}\n"


def test_a_kernel_that_fails_to_compile_runs_on_the_cpu(python, tmp_path):
    code = """
    a = np.zeros(1000)
    pocl = cyoffload.devices()[-1]  # GPUs come first.
    with cyoffload.trace() as trace, cyoffload.device(pocl):
        loops.add_one(a)
        loops.add_one(a)
    assert (a == 2).all()
    print(*((launch.device, "error" in launch.reason) for launch in trace.launches))
    """
    result = python(
        code, CYOFFLOAD_CACHE_DIR=str(tmp_path), POCL_EXTRA_BUILD_FLAGS="-Dcyoffload_kernel=1+"
    )
    assert result.stdout == "('cpu', True) ('cpu', True)\n"


def test_a_damaged_cache_costs_only_time(python, tmp_path):
    code = ON_OPENCL + LONG_ENOUGH_FOR_HISTORY
    cache = tmp_path / "cache"
    python(code, CYOFFLOAD_CACHE_DIR=str(cache))
    files = [path for path in cache.rglob("*") if path.is_file()]
    assert {"drivers", "history-2"} <= {path.parent.name for path in files}
    assert all(path.stat().st_mode & 0o077 == 0 for path in [cache, *files])
    for path in files:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert python(code, CYOFFLOAD_CACHE_DIR=str(cache)).stderr == ""


def test_an_unwritable_cache_costs_only_time(python, tmp_path):
    (tmp_path / "file").touch()  # Unlike a folder's mode, this stops root too.
    code = ON_OPENCL + LONG_ENOUGH_FOR_HISTORY
    assert python(code, CYOFFLOAD_CACHE_DIR=str(tmp_path / "file" / "cache")).stderr == ""


def test_data_ten_times_the_devices_memory(python, accelerator):
    python(
        f"""
        a = np.arange(2.0**20 + 3)
        with cyoffload.device("{accelerator}", strict=True):
            loops.add_one(a)
            assert loops.total(a) == a.size * (a.size + 1) / 2
        assert (a == np.arange(a.size) + 1).all()
        """,
        CYOFFLOAD_DEVICE_MEMORY="800K",
    )
