"""The pixels on show: a painting, with the stroke that is being drawn on top of it."""

import numpy as np

from ...renderer import Brush
from ...renderer.frames import Box
from ...renderer.marks import Mark
from ...renderer.painting import Painting
from ...renderer.stylus import Ink, Pen, Stylus
from ...renderer.surface import NOWHERE, Patch, area, union
from ..canvases import MILESTONE, Canvases, ground_of


class Sheet:
    """Methods return the box of `pixels` that they changed. A pen's move costs only its own stamps."""

    def __init__(self, canvases: Canvases, painting: Painting) -> None:
        self._canvases = canvases
        self.stylus: Stylus | None = None
        self._inks: list[Ink] = []
        self._under_tail: Patch | None = None
        self._redraw(painting)
        # Loads the kernels now, and not under the pen.
        painting.ground(1).lay(
            Stylus(Pen(size=0.1, color=(0, 0, 0)), painting.brush).move(0, 0, 1, 0).tail, painting.brush
        )

    def show(self, painting: Painting) -> Box:
        shown, history = self._history, painting.history
        if self.stylus or self._ground != ground_of(painting) or shown != history[: len(shown)]:
            return self._redraw(painting)
        box, self._history = self._surface.paint(history[len(shown) :]), history
        if len(history) // MILESTONE > self._kept // MILESTONE:
            self._canvases.keep(painting, self._surface)
            self._kept = len(history)
        return self._develop(box)

    def press(self, pen: Pen, brush: Brush) -> None:
        self.stylus = Stylus(pen, brush)

    def move(self, x: float, y: float, pressure: float, seconds: float) -> Box:
        assert self.stylus
        self._inks.append(self.stylus.move(x, y, pressure, seconds))
        return self._develop(self._lay(self._inks[-1], self.stylus.brush))

    def lift(self) -> Mark:
        """The finished stroke, which is already on the sheet exactly as a replay will paint it."""
        assert self.stylus
        mark = Mark(self.stylus.path(), self.stylus.brush, author="artist")
        self._history += (mark,)
        self.stylus, self._inks, self._under_tail = None, [], None
        return mark

    def _redraw(self, painting: Painting) -> Box:
        self._surface, self._under_tail = self._canvases.surface(painting), None
        self._ground, self._history, self._kept = ground_of(painting), painting.history, len(painting.history)
        if self.stylus and self._inks:
            settled = np.concatenate([ink.settled for ink in self._inks])
            self._lay(Ink(settled, self._inks[-1].tail), self.stylus.brush)
        self.pixels = self._surface.image()  # uint8 [H,W,3]
        return self._surface.whole

    def _lay(self, ink: Ink, brush: Brush) -> Box:
        surface, box = self._surface, NOWHERE
        if self._under_tail:
            surface.restore(self._under_tail)
            box = self._under_tail.box
        box = union(box, surface.lay(ink.settled, brush))
        self._under_tail = surface.patch(surface.box(ink.tail, brush))
        return union(box, surface.lay(ink.tail, brush))

    def _develop(self, box: Box) -> Box:
        if box != NOWHERE:
            self.pixels[area(box)] = self._surface.image(box)
        return box
