import subprocess
import sys

import pytest
from PIL import Image

from impasto.cli.main import main
from impasto.cli.printing import printable


def test_help_imports_nothing_heavy():
    program = """if True:
        import contextlib, sys
        from impasto.cli.main import main
        with contextlib.suppress(SystemExit):
            main(["generate", "--help"])
        assert not {"numpy", "torch", "ray", "pyarrow", "PIL", "fsspec"} & sys.modules.keys()
    """
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "--brush tip|round|gaussian" in printed and "--no-face skip|paint" in printed


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "COMMAND"),
        ("generate a.png", "-o DATASET"),
        ("generate -o out", "at least one input"),
        ("generate nowhere -o out", "no such file or folder: nowhere"),
        ("generate a.png -o out --brush flat", "--brush must be one of tip, round, gaussian"),
        ("generate a.png -o out --stroke 3", "unrecognized arguments: --stroke"),
        ("generate a.png -o out --workers 0", "--workers must be a whole number from 1"),
        ("generate a.png -o out --tip gone.png", "cannot read the tip"),
        ("generate a.png -o out --tip a.png --brush round", "--tip needs --brush tip"),
        ("generate a.png -o out --recipe paper --order passes", "--recipe paper has one order"),
        ("generate a.png -o out --config gone.yaml", "cannot read gone.yaml"),
        ("generate a.png -o out --maps gone", "--maps: no such folder"),
        ("generate a.png -o out --split-by artist", "no input has a value"),
        ("generate a.png -o a.png", "is a file"),
        ("generate a.png -o a.png/out", "cannot write to"),
        ("generate a.png -o nonsense://out", "cannot open nonsense://out"),
        ("generate nonsense://in -o out", "cannot read nonsense://in"),
        ("status out", "is not a dataset"),
        ("verify .", "is not a dataset"),
    ],
)
def test_a_wrong_call_gets_one_line_before_anything_starts(command, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr("impasto.pipeline.stroke_method.StrokeMethod.prepare")
    Image.new("L", (8, 8), 255).save("a.png")
    assert main(command.split()) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("impasto: ") and message in line
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]


def test_a_files_name_cannot_steer_the_terminal():
    assert printable("Dürer\x1b[2J\n\udce9.jpg") == "Dürer\\x1b[2J\\n\\udce9.jpg"


def test_two_images_of_one_name_do_not_share_a_map(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("a/x.png", "b/x.png", "maps/x.regions.png"):
        (tmp_path / name).parent.mkdir()
        Image.new("L", (8, 8)).save(name)
    assert main(["generate", "a", "b", "-o", "out", "--maps", "maps"]) == 2
    assert "would share the maps named x" in capsys.readouterr().err
