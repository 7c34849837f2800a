"""Finds model files: in the Hugging Face cache without any request, or else on the hub."""

import contextlib
import hashlib
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub import constants, errors
from huggingface_hub.utils import logging as hub_logging
from huggingface_hub.utils.tqdm import disable_progress_bars

from .errors import UsageError

MODEL_FILES = ("config.json", "preprocessor_config.json", "model.safetensors")


@dataclass(frozen=True)
class Source:
    """A model's file or folder on this machine, and where it came from."""

    path: Path
    name: str
    license: str | None = None
    commit: str | None = None  # None for the user's own copy

    def describe(self) -> dict[str, str | None]:
        """Its entry in dataset.json. Content stands in for a commit, so that a copy may move."""
        revision = self.commit
        if revision is None:
            revision = "sha256:" + digest([self.path] if self.path.is_file() else _model_files(self.path))
        return {"name": self.name, "revision": revision, "license": self.license}


def digest(files: Iterable[Path]) -> str:
    total = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: total)
    return total.hexdigest()


def hub_file(repository: str, name: str, revision: str, license: str | None) -> Source:
    path = hub.try_to_load_from_cache(repository, name, revision=revision)
    if not isinstance(path, str):
        with _downloading(repository):
            path = hub.hf_hub_download(repository, name, revision=revision)
    return Source(Path(path), repository, license, Path(path).parent.name)


def hub_folder(name: str) -> Source:
    """A transformers model: a folder, or a repository with an optional `@revision`."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        source = Source(folder, folder.resolve().name)
    else:
        repository, _, revision = name.partition("@")
        try:
            config = hub.try_to_load_from_cache(repository, "config.json", revision=revision or None)
            hub.utils.validate_repo_id(repository)  # pyright: ignore[reportAttributeAccessIssue]
        except errors.HFValidationError:
            raise UsageError(f"{name} is neither a folder nor the name of a model") from None
        folder = Path(config).parent if isinstance(config, str) else None
        # Another program may have cached the model without its preprocessing.
        if folder is None or not all((folder / file).is_file() for file in MODEL_FILES):
            with _downloading(repository):
                wanted = [*MODEL_FILES, "model-*.safetensors", "model.safetensors.index.json"]
                folder = Path(
                    hub.snapshot_download(repository, revision=revision or None, allow_patterns=wanted)
                )
        source = Source(folder, repository, commit=folder.name)
    if not ((folder / "config.json").is_file() and any(folder.glob("model*.safetensors"))):
        raise UsageError(f"{name} needs a config.json and weights in model.safetensors")
    return source


def _model_files(folder: Path) -> list[Path]:
    return sorted([*folder.glob("*config.json"), *folder.glob("model*.safetensors")])


@contextlib.contextmanager
def _downloading(repository: str) -> Iterator[None]:
    constants.HF_HUB_DISABLE_TELEMETRY = True
    hub_logging.set_verbosity_error()
    disable_progress_bars()
    print(f"Downloading {repository} from Hugging Face", file=sys.stderr)
    try:
        yield
    except Exception as error:  # a proxy or a broken transfer raises httpx's or Xet's own errors
        refused = isinstance(error, errors.RepositoryNotFoundError | errors.RevisionNotFoundError)
        cause = (
            "no such model, or no access to it"
            if refused
            else getattr(error, "strerror", None) or "the hub does not answer for it"
        )
        raise UsageError(f"cannot download {repository} from Hugging Face ({cause})") from error
