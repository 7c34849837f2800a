import pytest

from impasto import hub
from impasto.errors import UsageError


@pytest.mark.parametrize("error", [RuntimeError("CAS service error"), ConnectionError()])
def test_any_broken_download_is_one_line(error, monkeypatch, tmp_path):
    def broken(*arguments, **options):
        raise error

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", broken)
    with pytest.raises(UsageError, match="cannot download some/model"):
        hub.hub_file("some/model", "model.safetensors", "main", None)
