import os
import subprocess
import sys

import pytest

# In a process of its own, since this one may have Triton's interpreter switched on.
PROGRAM = """
import sys, triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from impasto.renderer import geometry as geo
from impasto.renderer.cuda_kernels import paint_tile

signature = dict.fromkeys(paint_tile.arg_names, "i32") | dict.fromkeys(paint_tile.arg_names[:5], "*fp32")
signature |= {"tip": "*i32", "MODE": "constexpr", "KIND": "constexpr"}
modes = geo.RENDER, geo.PULL_BACK, geo.DESCEND, geo.APPRAISE
variants = [(mode, kind) for mode in modes for kind in range(3)]
for mode, kind in [*variants, (geo.DESCEND_SUMMED, geo.GAUSSIAN)]:
    source = ASTSource(paint_tile, signature, {"MODE": mode, "KIND": kind})
    kernel = triton.compile(source, target=GPUTarget("cuda", int(sys.argv[1]), 32), options={"num_warps": 1})
    print(kernel.asm["cubin"][1:4].decode(), f".target sm_{sys.argv[1]}" in kernel.asm["ptx"])
"""


@pytest.mark.parametrize("architecture", ["80", "90"])
def test_every_variant_compiles(architecture):
    pytest.importorskip("triton")
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, architecture], env=environment, capture_output=True, text=True
    )
    assert done.stdout.splitlines() == ["ELF True"] * 13, done.stderr
