"""A real NVIDIA card, shared with other libraries or hidden."""

import importlib.util

import pytest

import cyoffload

pytestmark = pytest.mark.skipif(
    all(device.kind != "cuda" for device in cyoffload.devices()), reason="needs an NVIDIA card"
)

LAUNCH = """
    def launch(size):
        a = np.zeros(size)
        with cyoffload.trace() as trace, cyoffload.device("cuda"):
            situations.add_one(a)
        assert (a == 1).all()
        return trace.launches[0].device
"""


def needs(library):
    return pytest.mark.skipif(not importlib.util.find_spec(library), reason=f"needs {library}")


@needs("torch")
@pytest.mark.parametrize("we_start", [False, True])
def test_pytorch_before_between_and_after(python, we_start):
    code = f"""
    if {we_start}:
        launch(10)
    import torch
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        x = torch.zeros(1000, device="cuda")
        for size in (10, 5_000_000, 10):
            x += 1
            assert launch(size) == "cuda:0"
            assert torch.cuda.current_stream() == stream
        assert x.sum().item() == 3000
    """
    python(LAUNCH + code)


@needs("cupy")
def test_cupy_keeps_its_context_and_stream(python):
    code = """
    import cupy
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = cupy.zeros(1000)
        context = cupy.cuda.driver.ctxGetCurrent()
        for size in (10, 5_000_000, 10):
            x += 1
            assert launch(size) == "cuda:0"
            assert cupy.cuda.driver.ctxGetCurrent() == context
            assert cupy.cuda.get_current_stream() == stream
        assert x.sum() == 3000
    """
    python(LAUNCH + code)


@needs("cupy")
@pytest.mark.heavy
def test_a_card_that_another_library_fills(python):
    code = """
    from cupy.cuda import runtime
    launch(10)
    taken, size = [], runtime.memGetInfo()[0]
    while size >= 2**20:
        try:
            taken.append(runtime.malloc(size))
        except runtime.CUDARuntimeError:
            size //= 2
    launch(50_000_000)
    launch(10)
    for block in taken:
        runtime.free(block)
    assert launch(50_000_000) == "cuda:0"
    """
    python(LAUNCH + code)


@pytest.mark.parametrize(("visible", "cards"), [("", 0), ("-1", 0), ("0", 1), ("0,99", 1)])
def test_hidden_cards_stay_hidden_through_opencl_too(python, visible, cards):
    code = """
    situations.relax(np.zeros(100_000), 1000)
    cards = [each.kind for each in cyoffload.devices() if "NVIDIA" in each.description]
    print(cards.count("cuda"), cards.count("opencl"))
    """
    through_cuda, through_opencl = map(
        int, python(code, CUDA_VISIBLE_DEVICES=visible).stdout.split()
    )
    assert through_opencl <= through_cuda == cards
