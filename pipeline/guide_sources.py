"""Which files each guide model runs from. Under the default settings this needs no PyTorch."""

import hashlib
import http.client
import os
import sys
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from ..errors import UsageError
from ..hub import Source, digest, hub_file, hub_folder
from .guide_settings import DINO, GuideSettings


@dataclass(frozen=True)
class Checkpoint:
    repository: str
    file: str
    revision: str
    license: str


DINO_WEIGHTS = Checkpoint(
    f"timm/{DINO}", "model.safetensors", "10e440b8a34dfd657a90f2fcaa988c6b6a2f0da4", "Apache-2.0"
)
BISENET_WEIGHTS = Checkpoint(
    "vivym/face-parsing-bisenet",
    "79999_iter.pth",
    "768606b84908769d31ddd78b2e1105319839edfa",
    "MIT; trained on CelebAMask-HQ, which is for non-commercial research",
)
DSINE_WEIGHTS = Checkpoint(
    "camenduru/DSINE", "dsine.pt", "eb7c7991e19351cef4ead99811fc1117595b6bff", "DSINE licence, non-commercial"
)

DSINE_COMMIT = "ef0c2afa32b4dd19cb8ca4567c652802cd92591c"
DSINE_URL = f"https://raw.githubusercontent.com/baegwangbin/DSINE/{DSINE_COMMIT}/"
DSINE_FILES = {  # all that the network imports, by SHA-256
    "models/conv_encoder_decoder/submodules.py": (
        "1d174f519d805026a28f2e36331fd674bab63d6b1a18e639f1e3249693ba6c7d"
    ),
    "models/dsine/submodules.py": "44eafd61b1488125730d2e228188f5022038b3d5c55cdff7d5bb226c1c57240d",
    "models/dsine/v02.py": "14e99e2769c63b209ddf9a25096f2481a08a81c0196f2a8a8bac80454e125ffb",
    "utils/rotation.py": "c2b012204fd1f1efa04d2a9b04a55634fa53a35a8e811df2dc680df7799d3c94",
}
DSINE_TERMS = f"""\
--guides paper runs DSINE, which Imperial College London licenses only for non-commercial, internal or
academic research, and which may not be redistributed. Downloading or using it means accepting its licence:
https://github.com/baegwangbin/DSINE/blob/{DSINE_COMMIT}/LICENSE"""


def find_sources(settings: GuideSettings) -> dict[str, Source]:
    """The files of each role that `settings` call for, downloaded if need be. Raises `UsageError`."""
    sources = {}
    if settings.guides == "paper":
        sources |= _paper_weights(settings)
    if uses_dsine(settings):
        sources["normals_code"] = _dsine_code(settings.dsine_code)
    if settings.normals_model:
        sources["normals"] = hub_folder(settings.normals_model)
    sources["attention"] = _attention_model(settings.attention_model)
    sources["features"] = _published(
        DINO_WEIGHTS
    )  # faces and open regions are tuned to DINO's, whatever attends
    return sources


def uses_dsine(settings: GuideSettings) -> bool:
    return settings.guides == "paper" and not settings.normals_model


def terms_marker() -> Path:
    """Exists once DSINE's terms have been shown to this user."""
    return _cache() / "dsine-terms-shown"


def _cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "impasto"


def _attention_model(name: str) -> Source:
    model, _, revision = name.removeprefix("hf-hub:").removeprefix("timm/").partition("@")
    if model == DINO and not revision:
        return _published(DINO_WEIGHTS)
    if "/" in model or Path(name).is_dir():
        return hub_folder(name)
    from timm.models import get_pretrained_cfg, is_model

    try:
        config = get_pretrained_cfg(model) if is_model(model) else None
    except RuntimeError:  # a known architecture with an unknown tag
        config = None
    if config is None or not config.hf_hub_id:
        raise UsageError(
            f"--attention-model {name} is not a pretrained timm model, an owner/name or a folder"
        )
    return hub_file(config.hf_hub_id, "model.safetensors", revision or "main", config.license)


def _published(checkpoint: Checkpoint) -> Source:
    return hub_file(checkpoint.repository, checkpoint.file, checkpoint.revision, checkpoint.license)


def _paper_weights(settings: GuideSettings) -> dict[str, Source]:
    """Tries each checkpoint before giving up, so that one message lists all that is missing."""
    wanted = [("segmentation", BISENET_WEIGHTS, settings.bisenet_weights, "--bisenet-weights")]
    if uses_dsine(settings):
        wanted.append(("normals", DSINE_WEIGHTS, settings.dsine_weights, "--dsine-weights"))
    for _, _, own, flag in wanted:
        if own and not Path(own).expanduser().is_file():
            raise UsageError(f"{flag}: no such file: {own}")
    sources, missing = {}, []
    for role, checkpoint, own, flag in wanted:
        try:
            own_copy = own and Source(Path(own).expanduser(), checkpoint.file, checkpoint.license)
            sources[role] = own_copy or _published(checkpoint)
        except UsageError as error:
            url = f"https://huggingface.co/{checkpoint.repository}/resolve/{checkpoint.revision}/{checkpoint.file}"
            missing.append(f"{error}: save {url} in any folder and pass {flag} FILE")
    if missing:
        raise UsageError("; ".join(missing))
    return sources


def _dsine_code(own: str | None) -> Source:
    folder = Path(own).expanduser() if own else _cache() / f"dsine-{DSINE_COMMIT}"
    altered = [name for name, sha in DSINE_FILES.items() if not _holds(folder / name, sha)]
    if own and (absent := [name for name in altered if not (folder / name).is_file()]):
        raise UsageError(
            f"--dsine-code: {own} is no checkout of DSINE at {DSINE_COMMIT[:7]}: it lacks {absent[0]}"
        )
    if own and altered:
        revision = "sha256:" + digest(folder / name for name in DSINE_FILES)
    else:
        revision = DSINE_COMMIT
        if altered:
            _download_dsine(altered, folder)
    return Source(folder, "baegwangbin/DSINE", DSINE_WEIGHTS.license, revision)


def _holds(path: Path, sha: str) -> bool:
    return path.is_file() and digest([path]) == sha


def _download_dsine(names: list[str], folder: Path) -> None:
    print("Downloading DSINE's code from GitHub", file=sys.stderr)
    try:
        for name in names:
            with urllib.request.urlopen(DSINE_URL + name, timeout=30) as response:
                code = response.read()
            if hashlib.sha256(code).hexdigest() != DSINE_FILES[name]:
                raise OSError(f"{name} is not the pinned file")
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            partial = folder / f"{name}.{os.getpid()}"  # a node's workers may all be here at once
            partial.write_bytes(code)
            partial.replace(folder / name)
    except (OSError, http.client.HTTPException) as error:
        raise UsageError(
            f"cannot download DSINE's code ({error}): clone https://github.com/baegwangbin/DSINE, "
            f"check out {DSINE_COMMIT[:7]} and pass --dsine-code FOLDER"
        ) from error
