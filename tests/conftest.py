import os
from pathlib import Path

import pytest
import torch

# Triton reads this when it is imported. With a GPU, the same tests run the compiled kernels there.
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real paintings and public test files beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("no ../shared/data beside the checkout")
    return folder


@pytest.fixture(params=["numba", "triton"])
def kernel_device(request, monkeypatch):
    """The device whose tensors reach each set of kernels: for Triton a GPU, or else its interpreter."""
    if request.param == "numba":
        return "cpu"
    pytest.importorskip("triton")
    if torch.cuda.is_available():
        return "cuda"
    monkeypatch.setattr("impasto.renderer.kernels.uses_triton", lambda strokes: True)
    return "cpu"
