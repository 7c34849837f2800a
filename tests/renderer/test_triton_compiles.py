import os
import subprocess
import sys

import pytest

# In a process of its own, since this one may have Triton's interpreter switched on. The product's own
# calls go through Triton's dispatch, which specialises on their arguments, and stop short of the launch.
PROGRAM = """
import sys, types, torch, triton
from triton.backends.compiler import GPUTarget
from impasto.renderer import BRUSH_NAMES, Brush, kernels, render
from impasto.renderer.objective import Objective

triton.runtime.driver.set_active(types.SimpleNamespace(
    get_current_device=lambda: 0,
    get_current_stream=lambda device: 0,
    get_current_target=lambda: GPUTarget("cuda", int(sys.argv[1]), 32),
))
compiled, run = {}, triton.JITFunction.run
def compile_only(*arguments, warmup, **options):
    kernel = run(*arguments, warmup=True, **options)
    compiled[kernel.hash] = kernel
triton.JITFunction.run, kernels.uses_triton = compile_only, lambda strokes: True

for batch, count, height, width in (1, 1, 16, 16), (3, 32, 50, 7), (2, 0, 1, 33):
    strokes, order = torch.rand(batch, count, 8), torch.arange(count).repeat(batch, 1)
    target, ground = torch.rand(batch, 3, height, width), torch.rand(batch, 3)
    for name in BRUSH_NAMES:
        for background in ground, target.clone().requires_grad_():
            render(strokes.clone().requires_grad_(), name, (height, width), background).sum().backward()
        for summed in {False, name == "gaussian"}:
            objective = Objective(target, target[:, 0], ground, Brush.of(name), 50, summed)
            objective.gradient(strokes, order), objective.appraise(strokes, order, 1)
for kernel in compiled.values():
    print(kernel.asm["cubin"][1:4].decode(), f".target sm_{sys.argv[1]}" in kernel.asm["ptx"])
"""


@pytest.mark.parametrize("architecture", ["80", "90"])
def test_every_variant_compiles_once_whatever_the_shapes(architecture):
    pytest.importorskip("triton")
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, architecture], env=environment, capture_output=True, text=True
    )
    assert done.stdout.splitlines() == ["ELF True"] * (13 + 2 * 3), done.stderr
