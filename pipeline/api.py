"""`generate`: the batch job from Python, with the command's flags as keyword arguments."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ..errors import UsageError
from .config import read_config
from .options import build, reject_unknown
from .settings import SETTINGS_CLASSES, DatasetSettings, ManifestOptions, PaintSettings, RunOptions

if TYPE_CHECKING:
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
    reject_unknown(settings, SETTINGS_CLASSES)
    values = (read_config(config) if config else {}) | settings
    names = [os.fspath(name) for name in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    names, output = names or values.get("inputs"), output or values.get("output")
    if not names:
        raise UsageError("name at least one input: an image, a folder, a glob, a list or a manifest")
    if not isinstance(output, str | os.PathLike):
        raise UsageError("name one folder for the dataset, with -o DATASET")
    painting, options = build(PaintSettings, values), build(RunOptions, values)
    arrangement, manifests = build(DatasetSettings, values), build(ManifestOptions, values)

    # Imported late, so that a wrong flag is answered at once.
    from .job import run_job
    from .progress import Progress
    from .stroke_method import StrokeMethod

    return run_job(
        StrokeMethod(painting), names, os.fspath(output), arrangement, manifests, options, Progress(progress)
    )
