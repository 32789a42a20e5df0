"""The GIL, OpenMP, other processes, signals and exit."""

import os

import pytest


def test_a_helper_raises_while_the_caller_holds_the_gil(python):
    code = """
    for pin in ("auto", "cpu", "opencl", "off"):
        with cyoffload.device(pin):
            assert situations.count_with_the_gil_held(300_000, -1) == 300_000
            try:
                situations.count_with_the_gil_held(300_000, 290_000)
            except KeyError as error:
                print(error, end=" ")
    """
    assert python(code, OMP_NUM_THREADS="4").stdout == "290000 " * 4


def test_regions_inside_an_openmp_region_start_no_threads(python):
    code = """
    rows, before = np.zeros((3, 50_000)), len(os.listdir("/proc/self/task"))
    with cyoffload.trace() as trace:
        situations.relax_from_openmp(rows)
    assert np.allclose(rows, 3)
    print(len(os.listdir("/proc/self/task")) - before, *(each.device for each in trace.launches))
    """
    assert python(code).stdout == "2 cpu cpu cpu\n"


def test_drivers_and_staging_do_not_pile_onto_the_core_that_openmp_bound(python, accelerator):
    code = f"""
    assert len(os.sched_getaffinity(0)) == 1
    situations.relax_from_openmp(np.zeros((2, 1)))  # OpenMP's own team is bound.
    before = set(os.listdir("/proc/self/task"))
    with cyoffload.device("{accelerator}", strict=True):
        situations.add_one(np.zeros(2_000_000))
    assert len(os.sched_getaffinity(0)) == 1
    for thread in set(os.listdir("/proc/self/task")) - before:
        assert os.sched_getaffinity(int(thread)) == {os.sched_getaffinity(0)}
    """
    python(code, OMP_PROC_BIND="true", OMP_NUM_THREADS="2")


def test_a_handler_jumps_out_as_sages_does(python, device):
    code = f"""
    threading.Thread(target=time.sleep, args=[1000], daemon=True).start()  # It blocks no signal.
    a, b = np.zeros(100_000), np.ones(100_000)
    with cyoffload.device("{device}"):
        for jump in range(45):
            situations.launch_until_a_jump(a, b, jump % 3, 100 + 231 * jump)
            left = a.copy()
            time.sleep(0.002)
            assert (a == left).all(), "something wrote after the jump"
            a[:] = 0
            situations.add_one(a)
            assert situations.total(a) == a.size
    launch = cyoffload.device("{device}", strict=True)(situations.add_one)
    other = threading.Thread(target=launch, args=[a])
    other.start()
    other.join()
    assert (a == 2).all()
    """
    assert python(code).stderr == ""


def test_exit_with_arrays_alive_and_launches_in_flight(python, accelerator):
    code = f"""
    kept = cyoffload.zeros(100_000, float, "{accelerator}")
    cycle = [kept[::2], memoryview(cyoffload.zeros(10, float, "{accelerator}"))]
    cycle.append(cycle)

    def keep_going(a):
        while True:
            situations.relax(a, 100)
            a += 1
            started.set()

    started = threading.Event()
    threading.Thread(target=keep_going, args=[kept.copy()], daemon=True).start()
    started.wait()
    situations.relax(kept, 100)
    """
    python(code)


def test_a_daemon_thread_raises_as_the_interpreter_exits(python):
    code = """
    def keep_failing():
        while True:
            try:
                situations.count(np.zeros(1, np.uint8), np.zeros(1, int))
            except cyoffload.DeviceError:
                started.set()

    class Slow:
        def __del__(self, sleep=time.sleep):
            sleep(0.05)

    started, slow = threading.Event(), Slow()
    for _ in range(8):
        threading.Thread(target=keep_failing, daemon=True).start()
    started.wait()
    """
    assert python(code, CYOFFLOAD_DEVICE="gpu0").stderr == ""


def test_an_exit_handler_reads_an_array(python, accelerator):
    code = f"""
    import atexit
    atexit.register(lambda: print(numpy.asarray(a + 1).sum()))  # It runs after cyoffload's own.
    import cyoffload, numpy
    a = cyoffload.zeros(1000, float, "{accelerator}") + 1
    """
    assert python(code, imports=False).stdout == "2000.0\n"


@pytest.mark.heavy
def test_sixteen_processes_share_a_device(python, accelerator, tmp_path):
    code = f"""
    cyoffload.devices()
    children = []
    for number in range(16):
        if (child := os.fork()) == 0:
            a = np.full(3_000_000, float(number))
            with cyoffload.device("{accelerator}", strict=True):
                for _ in range(5):
                    situations.add_one(a)
            sys.exit(int((a != number + 5).any()))
        children.append(child)
    assert [os.waitpid(child, 0)[1] for child in children] == [0] * 16
    """
    python(code, CYOFFLOAD_CACHE_DIR=str(tmp_path))
