"""The progress bar, and the few lines that a job says while it runs."""

import sys
import time
from collections import deque
from typing import Any

from tqdm import tqdm

_RATE_SECONDS = 60
_LOG_SECONDS = 30  # between updates when the output is no terminal


class Progress:
    def __init__(self, shown: bool) -> None:
        self._shown = shown
        self._bar: tqdm | None = None
        self._recent: deque[tuple[float, int]] = deque()
        self.done = self.total = self._workers = 0

    def note(self, text: str) -> None:
        if self._shown:
            tqdm.write(text if text.isprintable() else ascii(text)[1:-1], file=sys.stderr)

    def expect(self, action: str, done: int, total: int) -> None:
        self.close()
        self._action, self.done, self.total = action, done, total
        self._recent.clear()

    def show(self, workers: int) -> None:
        """Called often. The clock starts with the first worker, so that loading models skews no rate."""
        self._workers = workers
        if self._bar is None:
            if not workers:
                return
            self._bar = tqdm(
                desc=self._action,
                initial=self.done,
                total=self.total,
                unit=" images",
                disable=not self._shown,
                dynamic_ncols=True,
                smoothing=0.05,
                miniters=1,
                mininterval=0.2 if sys.stderr.isatty() else _LOG_SECONDS,
                maxinterval=_LOG_SECONDS,
            )
        now = time.monotonic()
        if not self._recent or now - self._recent[-1][0] >= 1:
            self._recent.append((now, self.done))
            while now - self._recent[0][0] > _RATE_SECONDS:
                self._recent.popleft()
        self._bar.set_postfix_str(f"{workers} worker{'s' * (workers != 1)}", refresh=False)
        self._bar.update(self.done - self._bar.n)

    def summary(self) -> dict[str, Any]:
        """For `impasto status`. The rate is in images a second, over the last minute."""
        rate = None
        if len(self._recent) > 1:
            (start, before), (end, after) = self._recent[0], self._recent[-1]
            rate = (after - before) / (end - start)
        return {
            "action": self._action,
            "done": self.done,
            "total": self.total,
            "workers": self._workers,
            "rate": rate,
        }

    def close(self) -> None:
        if self._bar is not None:
            self._bar.update(self.done - self._bar.n)
            self._bar.close()
            self._bar = None
