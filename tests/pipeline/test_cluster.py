"""Attaching to a cluster of several nodes, object storage, and the cluster file."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml
from harness import TOY, Run, digests, outcomes, write_pictures

from impasto.cli.main import main

PROGRAMS = Path(__file__).with_name("programs")
LOOPBACK = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(16),
    "RAY_worker_niceness": "0",
    "PYTHONPATH": str(PROGRAMS),
}


@pytest.fixture(scope="module")
def cluster():
    """The address of a head without CPUs, and a function that steers its nodes."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        host = subprocess.Popen(
            [sys.executable, PROGRAMS / "nodes.py"],
            env=os.environ | LOOPBACK | {"RAY_TMPDIR": folder},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

        def steer(command):
            print(command, file=host.stdin, flush=True)
            assert host.stdout.readline() == "done\n"

        try:
            yield host.stdout.readline().strip(), steer
        finally:
            host.communicate(timeout=120)


def logged(path):
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


def test_nodes_that_join_are_used_and_a_lost_one_is_made_up_for(cluster, tmp_path):
    address, steer = cluster
    inputs, log = write_pictures(tmp_path / "in", 150), tmp_path / "log"
    command = ("generate", inputs, "--size", 32, "--shard-size", 16, "--address", address, "-o")
    with Run(TOY, *command, tmp_path / "out", TOY_LOG=str(log), TOY_PAUSE="0.05", **LOOPBACK) as run:
        run.wait_for((tmp_path / "out/dataset.json").exists)
        steer("add 1 0")
        steer("add 1 0")
        run.wait_for(lambda: len({pid for pid, *_ in logged(log)}) == 2)
        steer("remove 0")
        assert len(logged(log)) < 150
        assert run.finish() == 0
    assert run.messages == ["Waiting for a node with a CPU to join the cluster"]
    with Run(TOY, *command, tmp_path / "undisturbed", **LOOPBACK) as run:
        assert run.finish() == 0
    assert digests(tmp_path / "out") == digests(tmp_path / "undisturbed")


def test_a_gpu_node_gets_batches_and_a_crash_costs_only_its_own_image(cluster, tmp_path):
    address, steer = cluster
    steer("add 1 1")  # Ray takes the count on trust, and the toy method needs no device
    inputs = write_pictures(write_pictures(tmp_path / "in", 300), ["p290crash"])
    command = ("generate", inputs, "--size", 32, "--address", address, "-o", tmp_path / "out")
    with Run(TOY, *command, TOY_LOG=str(tmp_path / "log"), **LOOPBACK) as run:
        assert run.finish() == 0
    assert {device for _, device, *_ in logged(tmp_path / "log")} == {"cuda"}
    assert max(int(size) for _, _, size, _ in logged(tmp_path / "log")) == 64
    results = outcomes(tmp_path / "out")
    assert len(results) == 301 and [name for name in results if results[name][0] != "ok"] == ["p290crash"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_an_address_where_nothing_listens(tmp_path):
    command = ("generate", write_pictures(tmp_path / "in", 1), "-o", tmp_path / "out")
    with Run(TOY, *command, "--address", f"127.0.0.1:{free_port()}", **LOOPBACK) as run:
        assert run.finish() == 2
    [message] = run.messages
    assert "cannot attach to Ray" in message and not (tmp_path / "out").exists()


def test_s3_in_and_out_through_a_killed_driver(s3, tmp_path, capsys):
    inputs = write_pictures(tmp_path / "in", [f"p{number} [x]" for number in range(12)])
    s3.mkdir("art")
    for path in inputs.iterdir():
        s3.pipe_file(f"art/in/{'sub/' * ('1' in path.name)}{path.name}", path.read_bytes())
    s3.pipe_file("art/m.csv", b"path;artist\nin/p0 [x].png;Hals\nin/gone.png;Hals")
    command = (
        "generate",
        "s3://art/m.csv",
        "s3://art/in",
        "-o",
        "s3://art/out",
        "--size",
        32,
        "--shard-size",
        4,
    )
    with Run(TOY, *command, TOY_PAUSE="0.3") as run:
        run.wait_for(lambda: s3.glob("art/out/*.parquet"))
        run.process.kill()
        run.finish()
    with Run(TOY, *command) as run:
        assert run.finish() == 0
    assert main(["status", "s3://art/out"]) == 0
    assert "12 painted, 0 skipped, 1 failed" in capsys.readouterr().out
    assert s3.find("art/out/.job") == ["art/out/.job/plan-000000.arrow"]
    assert main(["generate", str(inputs), "-o", "s3://no-such-bucket/out"]) == 2
    assert not s3.exists("no-such-bucket")


def test_the_cluster_file_is_valid_and_exposes_nothing():
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(yaml.safe_load((Path(__file__).parents[2] / "ray_cluster.yaml").read_text()))
    validate_config(config)
    types = config["available_node_types"]
    head = types.pop(config["head_node_type"])
    assert head["resources"] == {"CPU": 0}
    assert all(t["resources"]["GPU"] and t["min_workers"] < t["max_workers"] for t in types.values())
    assert "--include-dashboard=false" in config["head_start_ray_commands"][-1]
    assert "0.0.0.0" not in yaml.dump(config)
    # Otherwise Ray makes a security group that opens SSH to the world.
    assert all(node["node_config"]["SecurityGroupIds"] for node in (head, *types.values()))
