"""Pretrained files: from the Hugging Face cache without any request, or else from the hub."""

import sys
from pathlib import Path

import huggingface_hub as hub

from ..errors import UsageError


def pretrained(repository: str, revision: str | None, name: str) -> Path:
    try:
        path = hub.try_to_load_from_cache(repository, name, revision=revision)
        if not isinstance(path, str):
            print(f"Downloading {name} of {repository} from Hugging Face", file=sys.stderr)
            path = hub.hf_hub_download(repository, name, revision=revision)
    except (OSError, ValueError) as error:
        raise UsageError(
            f"cannot get {name} of {repository} from Hugging Face ({type(error).__name__})"
        ) from error
    return Path(path)
