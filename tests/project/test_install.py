"""What a user installs: a wheel, run outside the checkout, with no network."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import matplotlib.cbook
import pytest

from impasto.cli.main import main
from impasto.shards import open_dataset

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    # A copy, since setuptools builds in the source folder.
    shutil.copytree(
        ROOT, folder / "source", ignore=shutil.ignore_patterns(".*", "__pycache__", "demo", "out")
    )
    build = "import sys, setuptools.build_meta as backend; backend.build_wheel(sys.argv[1])"
    subprocess.run(
        [sys.executable, "-c", build, folder], cwd=folder / "source", check=True, capture_output=True
    )
    [file] = folder.glob("*.whl")
    return zipfile.ZipFile(file)


def test_the_wheel_holds_the_product_and_nothing_else(wheel):
    held = {name.removeprefix("impasto/") for name in wheel.namelist() if ".dist-info/" not in name}
    packages = [path.parent for path in ROOT.glob("*/__init__.py")]
    files = [*ROOT.glob("*.py"), *(file for package in packages for file in package.rglob("*.*"))]
    assert held == {str(file.relative_to(ROOT)) for file in files if "__pycache__" not in file.parts}
    assert "inspector/static/app.js" in held


def test_the_manuals_program_runs_offline_beside_modules_named_like_ours(tmp_path, capsys):
    assert main(["download"]) == 0
    assert all(Path(line).is_file() for line in capsys.readouterr().out.splitlines())
    for name in ("renderer", "pipeline", "attention", "hub", "errors"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    (tmp_path / "portraits").mkdir()
    for name in ("portrait.jpg", "portraits/a.jpg"):
        shutil.copy(matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False), tmp_path / name)
    [program] = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "generate.md").read_text(), re.S)
    environment = os.environ | {"HF_HUB_OFFLINE": "1"}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)
    assert len(open_dataset(tmp_path / "dataset").keys) == 1


@pytest.mark.parametrize("package", ["renderer", "sbr_optimizer", "shards", "training.trainer"])
def test_the_lower_layers_need_neither_ray_nor_mediapipe(package):
    program = f"import sys; sys.modules.update(ray=None, mediapipe=None); import impasto.{package}"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("module", "command", "advice"),
    [
        ("cv2", "download", "apt install libgl1"),
        ("cv2", "generate a.jpg -o out", "apt install libgl1"),
        ("cv2", "sketch-paint a.jpg -o out", "apt install libgl1"),
        ("diffusers", "train target . -o models", "[train]"),
        ("PySide6", "studio", "[studio]"),
    ],
)
def test_a_missing_part_is_named_in_one_line(module, command, advice, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False), "a.jpg")
    monkeypatch.setitem(sys.modules, module, None)
    assert main(command.split()) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert advice in line
