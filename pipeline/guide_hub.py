"""Finds model files: in the Hugging Face cache without a request, else on the hub."""

import os
from pathlib import Path

from ..errors import UsageError


def hub_file(repository: str, name: str, revision: str = "main") -> Path:
    """The local copy of one file of a model repository. Its folder is named for the commit."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(repository, name, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hub.hf_hub_download(repository, name, revision=revision))
    except OSError as error:
        raise UsageError(f"cannot download {name} of {repository} from Hugging Face") from error
