"""The batch job from Python, with a command's flags as keyword arguments."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Generic

from ..errors import UsageError
from .config import read_config
from .options import build, reject_unknown
from .settings import JOB_CLASSES, DatasetSettings, ManifestOptions, PaintSettings, RunOptions
from .sketch_settings import Settings, SketchSettings

if TYPE_CHECKING:
    from .method import Method
    from .status import Status

Location = str | os.PathLike[str]


def generate(
    inputs: Location | Iterable[Location] = (),
    output: Location | None = None,
    *,
    config: Location | None = None,
    progress: bool = True,
    **settings: Any,
) -> "Status":
    """Paints `inputs` into the dataset `output`, or resumes doing so, and says what became of them.

    `settings` are the flags of `impasto generate`, such as `brush="round", strokes=(300, 400)`, and
    override those of the YAML file `config`. Raises `UsageError` for a wrong call, and `JobError` if
    the job has to stop; the same call then resumes it.
    """
    call = _Call(PaintSettings, inputs, output, config, settings)
    # Imported late, so that a wrong flag is answered at once.
    from .stroke_method import StrokeMethod

    return call.run(StrokeMethod(call.settings), progress)


def sketch_paint(
    inputs: Location | Iterable[Location] = (),
    output: Location | None = None,
    *,
    config: Location | None = None,
    progress: bool = True,
    **settings: Any,
) -> "Status":
    """As `generate`, with the flags of `impasto sketch-paint`."""
    call = _Call(SketchSettings, inputs, output, config, settings)
    if call.options.device == "auto" and not call.settings.sketch_weights:
        call.options = replace(call.options, device="cpu")  # tracing wants a worker a core, not one a GPU
    from .sketch_method import SketchMethod

    return call.run(SketchMethod(call.settings), progress)


class _Call(Generic[Settings]):
    """A job's arguments, checked."""

    def __init__(
        self,
        settings_class: type[Settings],
        inputs: Location | Iterable[Location],
        output: Location | None,
        config: Location | None,
        given: Mapping[str, Any],
    ) -> None:
        classes = (settings_class, *JOB_CLASSES)
        reject_unknown(given, classes)
        values = {**(read_config(config, classes) if config else {}), **given}
        names = [os.fspath(name) for name in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
        names, output = names or values.get("inputs"), output or values.get("output")
        if not names:
            raise UsageError("name at least one input: an image, a folder, a glob, a list or a manifest")
        if not isinstance(output, str | os.PathLike):
            raise UsageError("name one folder for the dataset, with -o DATASET")
        self.settings: Settings = build(settings_class, values)
        self.options = build(RunOptions, values)
        self._job = (names, os.fspath(output), build(DatasetSettings, values), build(ManifestOptions, values))

    def run(self, method: "Method", progress: bool) -> "Status":
        from .job import run_job
        from .progress import Progress

        own = self.settings
        return run_job(method, *self._job, self.options, Progress(progress), own.reads_svg, own.maps)
