"""How the batch job scales. Every figure comes from the real command, run as a process.

    python benchmarks/job.py workers PORTRAITS    two workers against one, and what Ray and writing add
    python benchmarks/job.py scale PORTRAITS      time and memory from 128 to 1,280 portraits
    python benchmarks/job.py plan                 planning a million inputs, and planning them again

Arguments after `--` go to `impasto generate`. Times are wall-clock, so the machine should be idle.
"""

import argparse
import hashlib
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from impasto.cli.flags import given
from impasto.cli.generate import add_parser
from impasto.pipeline import read_status
from impasto.pipeline.inputs import InputFinder
from impasto.pipeline.job import Job
from impasto.pipeline.options import build
from impasto.pipeline.outcomes import Rejected
from impasto.pipeline.progress import Progress
from impasto.pipeline.records import Input, Task
from impasto.pipeline.settings import DatasetSettings, PaintSettings, RunOptions
from impasto.pipeline.stroke_method import StrokeMethod
from impasto.shards import Store

MB = 1e6
MEMORY_SECONDS = 1.0  # between looks at the processes


@dataclass
class Run:
    portraits: int
    wall: float = 0.0
    start: float = 0.0  # until the first portrait begins: Ray, imports and models
    steps: dict[str, float] = field(default_factory=dict)  # the worker's own seconds a portrait
    worker_memory: list[float] = field(default_factory=list)  # the largest worker's resident MB, over time
    worker_peak: float = 0.0
    driver_peak: float = 0.0
    tars: dict[str, str] = field(default_factory=dict)

    @property
    def seconds_each(self) -> float:
        return (self.wall - self.start) / self.portraits

    def __str__(self) -> str:
        return (
            f"{self.portraits:5,} portraits in {self.wall:6.1f} s: {self.start:.1f} s to start, "
            f"then {1 / self.seconds_each:.2f} a second"
        )


def peak_memory(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) * 1024 / MB for line in lines if line.startswith("VmHWM")), 0.0)


def linked(portraits: Path, count: int, folder: Path) -> Path:
    """`count` inputs with names of their own, repeating the portraits as often as it takes."""
    folder.mkdir()
    for number, item in zip(range(count), itertools.cycle(InputFinder().find([str(portraits)]))):
        (folder / f"{number:06d}{Path(item.location).suffix}").symlink_to(item.location)
    return folder


def generate(inputs: Path, workers: int, flags: Sequence[str]) -> Run:
    run = Run(len(os.listdir(inputs)))
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as log:
        output = Path(scratch, "out")
        command = [sys.executable, "-m", "impasto.cli.main", "generate", inputs, "-o", output, *flags]
        began = time.monotonic()
        driver = psutil.Popen([*command, "--workers", str(workers)], stdout=log, stderr=log)
        while driver.poll() is None and not any(output.glob(".job/samples/*")):
            time.sleep(0.02)
        first_sample = time.monotonic() - began
        while driver.poll() is None:
            with suppress(psutil.Error, OSError):
                hosts = [child for child in driver.children(recursive=True) if "_Host" in child.name()]
                run.driver_peak = max(run.driver_peak, peak_memory(driver.pid))
                if hosts:
                    run.worker_memory.append(max(host.memory_info().rss for host in hosts) / MB)
                    run.worker_peak = max(run.worker_peak, *(peak_memory(host.pid) for host in hosts))
            with suppress(psutil.TimeoutExpired):
                driver.wait(MEMORY_SECONDS)
        run.wall = time.monotonic() - began
        if driver.returncode:
            log.seek(0)
            sys.exit(log.read())
        run.steps = read_status(output).seconds
        run.start = first_sample - sum(run.steps.values())
        for tar in output.glob("*.tar"):
            with tar.open("rb") as file:
                run.tars[tar.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return run


def paint_without_ray(inputs: Path, flags: Sequence[str]) -> float:
    """Seconds a portrait from file to encoded sample, in this process, with nothing written."""
    parser = argparse.ArgumentParser()
    add_parser(parser.add_subparsers())
    painter = StrokeMethod(build(PaintSettings, given(parser.parse_args(["generate", *flags])))).start("cpu")
    painter.check()
    paths, began = sorted(inputs.iterdir()), time.monotonic()
    for path in paths:
        task = Task(shard=0, index=0, split="train", key="k", variant=0, input=Input(location=str(path)))
        with suppress(Rejected):
            painter.record(task, *painter.make([(painter.load(task.input), 0)]))
    return (time.monotonic() - began) / len(paths)


def measure_workers(args: argparse.Namespace, scratch: Path) -> None:
    inputs = linked(args.portraits, args.count, scratch / "in")
    plain = paint_without_ray(inputs, args.flags)  # first, so that kernels and files are cached for the jobs
    one, two = (generate(inputs, workers, args.flags) for workers in (1, 2))
    print(f"1 worker:  {one}\n2 workers: {two}")
    print(f"2 workers against 1: {one.seconds_each / two.seconds_each:.2f}x once started, ", end="")
    print(f"{one.wall / two.wall:.2f}x with the start")
    print(f"Their tars are {'equal' if one.tars == two.tars else 'NOT equal'}")
    own = sum(one.steps.values())
    print(f"A portrait takes {one.seconds_each:.3f} s in the job, its shard and Ray's shutdown included")
    print(f"  {one.seconds_each / plain - 1:+.1%} on {plain:.3f} s in a plain loop that writes nothing")
    print(f"  {one.seconds_each / own - 1:+.1%} on the worker's own {own:.3f} s: ", end="")
    print(", ".join(f"{step} {seconds:.3f}" for step, seconds in one.steps.items()))


def measure_scale(args: argparse.Namespace, scratch: Path) -> None:
    runs = []
    for count in (args.count, 10 * args.count):
        runs.append(
            run := generate(linked(args.portraits, count, scratch / str(count)), args.workers, args.flags)
        )
        size = max(1, len(run.worker_memory) // 5)
        fifths = [statistics.median(part) for n in range(5) if (part := run.worker_memory[n * size :][:size])]
        print(run)
        print(f"      worker: {' '.join(f'{mb:.0f}' for mb in fifths)} MB by fifths of the run, ", end="")
        print(f"peak {run.worker_peak:.0f} MB; driver: peak {run.driver_peak:.0f} MB")
    growth = 10 * runs[1].seconds_each / runs[0].seconds_each
    print(f"Ten times the portraits take {growth:.2f}x the time, once started")


def measure_plan(args: argparse.Namespace, scratch: Path) -> None:
    if args.only:  # in a process of its own, for its peak memory
        began, cpu, store = time.monotonic(), time.process_time(), Store(args.only[1])
        job = Job(StrokeMethod(PaintSettings()), store, DatasetSettings(), RunOptions(), Progress(False))
        job.read_existing()
        job.plan_additions(InputFinder().find(args.only[:1]))
        job.plan.save()
        print(
            f"{sum(shard.size for shard in job.plan.shards):,} inputs in {time.monotonic() - began:.1f} s ",
            end="",
        )
        print(f"({time.process_time() - cpu:.1f} CPU-s), peak {peak_memory(os.getpid()):.0f} MB")
        return
    with (scratch / "manifest.csv").open("w") as manifest:
        manifest.write("path,artist,title,licence\n")
        for number in range(args.count):
            name = f"images/{number // 1000:04d}/portrait_{number:07d}.jpg"
            if number % 1000 == 0:
                (scratch / name).parent.mkdir(parents=True)
            (scratch / name).touch()
            manifest.write(f'{name},Painter {number % 9973},"Portrait of a sitter, no. {number}",CC0 1.0\n')
    for name in ("images", "manifest.csv"):
        for occasion in ("first", "again"):
            print(f"{name}, {occasion}: ", end="", flush=True)
            subprocess.run(
                [sys.executable, __file__, "plan", "--only", scratch / name, scratch / f"{name}.out"],
                check=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    for name, measure, count in (
        ("workers", measure_workers, 128),
        ("scale", measure_scale, 128),
        ("plan", measure_plan, 10**6),
    ):
        command = commands.add_parser(name)
        command.add_argument("--count", type=int, default=count, help=f"inputs (default: {count:,})")
        command.set_defaults(measure=measure)
        if name == "plan":
            command.add_argument("--only", nargs=2, help=argparse.SUPPRESS)
        else:
            command.add_argument("portraits", type=Path, help="a folder of portraits")
        if name == "scale":
            command.add_argument("--workers", type=int, default=2)
    own = list(itertools.takewhile("--".__ne__, sys.argv[1:]))
    args = parser.parse_args(own, argparse.Namespace(flags=sys.argv[len(own) + 2 :]))
    with tempfile.TemporaryDirectory() as scratch:
        args.measure(args, Path(scratch))


if __name__ == "__main__":
    main()
