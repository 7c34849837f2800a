"""A dataset's status as text."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..pipeline.status import Running, Status


def printable(text: str) -> str:
    """File names may hold line breaks, terminal escapes and bytes that are no text."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def print_outcomes(status: "Status") -> None:
    print(f"{status.painted:,} painted, {status.skipped:,} skipped, {status.failed:,} failed")
    for reason in status.reasons:
        print(printable(f"  {reason.status}, {reason.kind}: {reason.count:,}"))
        for source, text in reason.examples:
            detail = text.partition(": ")[2]
            print(printable(f"    {source}: {detail}" if detail else f"    {source}"))
        if reason.examples and reason.count > len(reason.examples):
            print(f"    and {reason.count - len(reason.examples):,} more")
    if status.splits:
        splits = ", ".join(f"{count:,} {split}" for split, count in status.splits.items())
        print(f"{plural(status.shards, 'shard')} in {printable(status.url)}: {splits}")
    if status.mean_psnr is not None:
        print(f"Mean PSNR {status.mean_psnr:.2f} dB")


def describe_running(job: "Running") -> str:
    text = f"Running as process {job.pid} on {printable(job.host)}"
    if not job.workers:
        return f"{text}: {'waiting for workers' if job.action else 'planning'}"
    text += f": {str(job.action).lower()} with {plural(job.workers, 'worker')}"
    if job.rate:
        text += f", {job.rate:.2f} images/s, {duration((job.total - job.done) / job.rate)} left"
    return text
