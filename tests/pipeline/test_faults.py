"""The command as a process, with its own Ray, and what happens when things die."""

import json
import os
import random
import re
import shlex
import shutil
import signal
import subprocess
import time

import pytest
from harness import TOY, Run, digests, wait_for, write_pictures

from impasto.cli.main import main
from impasto.pipeline import read_status

COUNT = 60
FLAGS = ("--size", 128, "--shard-size", 8)


def can_run(*command):
    return shutil.which(command[0]) and subprocess.run(command, capture_output=True).returncode == 0


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return write_pictures(tmp_path_factory.mktemp("in"), COUNT)


@pytest.fixture(scope="module")
def undisturbed(inputs, tmp_path_factory):
    """The tars of one worker, and where possible a trace of the network calls of every process."""
    folder = tmp_path_factory.mktemp("undisturbed")
    trace = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-qq",
        "-e",
        "trace=bind,connect,sendto",
        "-o",
        str(folder / "trace"),
    ]
    sealed = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *trace]
    prefix = sealed if can_run(*sealed, "true") else []
    with Run(prefix + TOY, "generate", inputs, "-o", folder / "out", "--workers", 1, *FLAGS) as run:
        assert run.finish() == 0
        assert run.messages == []  # none of Ray's noise
        assert f"{COUNT} painted, 0 skipped, 0 failed" in run.stdout
        assert not run.processes()
    return folder


def job(inputs, out, **environment):
    return Run(TOY, "generate", inputs, "-o", out, "--workers", 2, *FLAGS, **environment)


def lines(path):
    return len(path.read_text().splitlines()) if path.exists() else 0


def test_ray_stays_on_loopback(undisturbed):
    if not (undisturbed / "trace").exists():
        pytest.skip("needs strace, ip and network namespaces")
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', (undisturbed / "trace").read_text()))
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_kills_at_seeded_moments_change_no_byte(inputs, undisturbed, tmp_path):
    out, log, chance = tmp_path / "out", tmp_path / "log", random.Random(0)
    for victim in ("driver", "group", None):
        with job(inputs, out, TOY_LOG=str(log), TOY_PAUSE="0.05") as run:
            for _ in range(2):
                moment = lines(log) + chance.randint(2, 7)
                run.wait_for(lambda moment=moment: lines(log) >= moment)
                time.sleep(chance.uniform(0, 0.05))
                chance.choice(run.wait_for(run.workers)).kill()
            if victim:
                (os.kill if victim == "driver" else os.killpg)(run.process.pid, signal.SIGKILL)
                run.finish()
                wait_for(lambda run=run: not run.processes())
                assert not read_status(out).complete
                # A shard appears whole or not at all.
                assert all(
                    path.read_bytes() == (undisturbed / "out" / path.name).read_bytes()
                    for path in out.glob("*.tar")
                )
            else:
                assert run.finish() == 0 and run.messages == []
    assert digests(out) == digests(undisturbed / "out")
    assert lines(log) < COUNT + 12  # only what was in a worker's hands is made twice
    assert not list(out.rglob("*.partial"))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_running_job_is_seen_respected_and_stopped_cleanly(inputs, tmp_path, capsys, stop):
    out = tmp_path / "out"
    with job(inputs, out, TOY_PAUSE="0.5") as run:
        if stop == signal.SIGINT:
            run.wait_for(
                lambda: (out / "dataset.json").exists() and getattr(read_status(out).running, "rate", None)
            )
            assert main(["status", str(out)]) == 0
            assert f"Running as process {run.process.pid}" in (printed := capsys.readouterr().out)
            assert "images/s" in printed and f"of {COUNT} done" in printed
            with job(inputs, out) as second:
                assert second.finish() == 2 and "another job is running" in second.stderr
        else:
            run.wait_for(lambda: len(run.processes()) > 2)  # while Ray is starting
        run.processes()
        os.killpg(run.process.pid, stop) if stop == signal.SIGINT else run.process.terminate()
        assert run.finish() == 1
        assert run.messages == [
            "impasto: interrupted. Finished work is kept; run the same command again to resume."
        ]
        wait_for(lambda: not run.processes(), seconds=10)
    if stop == signal.SIGINT:
        main(["status", str(out), "--json"])
        status = json.loads(capsys.readouterr().out)
        assert not status["running"] and 0 < status["painted"] + status["staged"] < status["total"] == COUNT


def test_a_full_disk_ends_with_a_clear_line_and_resumes(inputs, undisturbed, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if not can_run("unshare", "-rm", "mount", "-t", "tmpfs", "none", str(disk)):
        pytest.skip("needs mount namespaces")
    command = shlex.join([*TOY, "generate", str(inputs), "-o", str(disk / "out"), *map(str, FLAGS)])
    script = f"mount -t tmpfs -o size=1500k none {disk}; {command}; code=$?; "
    script += f"cp -r {disk}/out {tmp_path}; exit $code"
    with Run(["unshare", "-rm", "sh", "-c", script]) as run:
        assert run.finish() == 1
        [message] = run.messages
        assert "the disk is full" in message and not run.processes()
    with job(inputs, tmp_path / "out") as run:
        assert run.finish() == 0
    assert digests(tmp_path / "out") == digests(undisturbed / "out")
