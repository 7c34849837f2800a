import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import time

import pytest
import torch
from filelock import FileLock
from safetensors.torch import save_file
from tensorboardX.proto.event_pb2 import Event

from impasto.cli.main import main
from impasto.training.checkpoint import read_checkpoint

from ..shards.builder import add_shard, damage_member, sample
from .conftest import SMALL

COMMAND = [sys.executable, "-m", "impasto.cli.main"]
WITHOUT_RAY_OR_MEDIAPIPE = [
    sys.executable,
    "-c",
    "import sys; sys.modules.update(ray=None, mediapipe=None); from impasto.training import *; "
    "from impasto.cli.main import main; main()",
]


def region(data, folder, *flags):
    return ["train", "region", str(data), "-o", str(folder), "--batch-size", "4", *map(str, flags)]


def saved(folder, model="region"):
    return read_checkpoint(folder / f"{model}.safetensors", ["network", "run"])


@pytest.mark.parametrize("model", ["target", "stroke", "region"])
def test_each_model_learns_and_logs(models, model):
    card, groups = saved(models, model)
    losses = groups["run"]["losses"]
    assert len(losses) == card.step == card.steps and card.portraits == 2
    assert losses[-10:].mean() < 0.75 * losses[:10].mean()

    [log] = (models / "logs" / model).iterdir()
    records, values = log.read_bytes(), []
    while records:  # each is a length, its checksum, an event and its checksum
        [length] = struct.unpack_from("<Q", records)
        values += Event.FromString(records[12 : 12 + length]).summary.value
        records = records[16 + length :]
    assert [value.simple_value for value in values if value.tag == "train/loss"] == losses.tolist()
    assert {"validation/loss", "train/learning_rate", "samples"} <= {value.tag for value in values}


def test_a_killed_run_resumes_on_the_same_curve(data, tmp_path, capsys):
    flags = ("--steps", 80, "--checkpoint-every", 7)
    with subprocess.Popen([*WITHOUT_RAY_OR_MEDIAPIPE, *region(data, tmp_path / "killed", *flags)]) as process:
        while not (tmp_path / "killed/region.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    assert 0 < saved(tmp_path / "killed")[0].step < 80
    assert main(region(data, tmp_path / "killed", *flags)) == 0
    assert "Resuming" in capsys.readouterr().err
    assert main(region(data, tmp_path / "whole", "--steps", 80)) == 0
    torch.testing.assert_close(saved(tmp_path / "killed")[1], saved(tmp_path / "whole")[1], rtol=0, atol=0)


def test_two_processes_share_one_shard_in_mixed_precision(data, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    group = {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
        "WORLD_SIZE": "2",
        "GLOO_SOCKET_IFNAME": "lo",
    }
    command = [*COMMAND, *region(data, tmp_path, "--steps", 30, "--precision", "bf16", "--device", "cpu")]
    processes = [
        subprocess.Popen(
            command, env=os.environ | group | {"RANK": r, "LOCAL_RANK": r}, stdout=subprocess.PIPE
        )
        for r in "01"
    ]
    try:
        outputs = [process.communicate(timeout=240)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0, 0]
    assert b"30 steps" in outputs[0] and not outputs[1]
    losses = saved(tmp_path)[1]["run"]["losses"]
    assert len(losses) == 30 and losses[-5:].mean() < losses[:5].mean()


def test_a_finished_model_is_kept_trained_on_or_restarted(data, tmp_path, capsys):
    path = tmp_path / "region.safetensors"
    assert main(region(data, tmp_path, "--steps", 3)) == 0
    content, losses = path.read_bytes(), saved(tmp_path)[1]["run"]["losses"]
    (tmp_path / "flagged.txt").write_text("a\n")
    for flags, status, message in [
        (("--steps", 3), 0, "already has 3 steps"),
        (("--seed", 1), 2, "with --seed 0, not 1; pass --restart"),
        (("--exclude", tmp_path / "flagged.txt"), 2, "on other samples"),
        (("--restart", "--learning-rate", "nan"), 2, "--learning-rate must be"),
    ]:
        capsys.readouterr()
        assert main(region(data, tmp_path, *flags)) == status
        assert message in "".join(capsys.readouterr()) and path.read_bytes() == content
    with FileLock(tmp_path / ".region.lock"):
        assert main(region(data, tmp_path, "--steps", 5)) == 2
    assert "another process is training" in capsys.readouterr().err
    assert main(region(data, tmp_path, "--steps", 5)) == 0
    assert torch.equal(saved(tmp_path)[1]["run"]["losses"][:3], losses) and saved(tmp_path)[0].step == 5
    assert main(region(data, tmp_path, "--steps", 2, "--seed", 1, "--restart")) == 0
    assert (saved(tmp_path)[0].step, saved(tmp_path)[0].seed) == (2, 1)


def test_wrong_datasets_and_models(data, models, tmp_path, capsys):
    def refusal(*arguments, status=2):
        assert main([*map(str, arguments)]) == status
        [line] = capsys.readouterr().err.splitlines()
        return line

    rounds = add_shard(tmp_path / "round", [sample("a", brush="round", **SMALL)], brush="round")
    linear = add_shard(tmp_path / "linear", [sample("a", recipe="paper", **SMALL)])
    small = add_shard(tmp_path / "small", [sample("a", size=(32, 32), strokes=30)])
    assert "tip brush, and" in refusal("evaluate", models, rounds)
    assert "has the round brush; choose another folder" in refusal(*region(rounds, models))
    assert "srgb colours" in refusal("evaluate", models, linear)
    assert "larger than the dataset's size" in refusal("train", "target", data, "-o", tmp_path, "--size", 64)
    assert "multiple of 16" in refusal("train", "target", data, "-o", tmp_path, "--size", 20)
    assert "holds no models" in refusal("evaluate", tmp_path, data)
    assert "it has test, train, validation" in refusal("evaluate", models, data, "--split", "dev")

    large = add_shard(tmp_path / "large", [sample("a", size=(48, 48), strokes=10)])
    assert main(["train", "target", str(large), "-o", str(tmp_path / "m"), "--steps=1", "--canvases=2"]) == 0
    capsys.readouterr()
    assert "trained at size 48" in refusal("evaluate", tmp_path / "m", small)

    damage_member(small, "a", "strokes.npy")
    assert "fails its checksum. Run `impasto verify`" in refusal(*region(small, tmp_path / "n"), status=1)
    description = json.loads((small / "dataset.json").read_text())
    (small / "dataset.json").write_text(json.dumps(description | {"kind": "sketch-paint"}))
    assert "kind 'sketch-paint'" in refusal(*region(small, tmp_path / "n"))

    path = tmp_path / "stroke.safetensors"
    shutil.copy(models / "region.safetensors", path)
    assert "holds a region model" in refusal("evaluate", tmp_path, data)
    path.write_bytes(path.read_bytes()[:-9])
    assert "is damaged" in refusal("evaluate", tmp_path, data)
    save_file({}, path, {"impasto": "{}", "format_version": "2"})
    assert "format version 2" in refusal("evaluate", tmp_path, data)
