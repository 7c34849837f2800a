"""The dataset format: write, read and verify it. docs/format.md is the specification."""

from .dataset import Dataset, open_dataset
from .description import FORMAT_VERSION, read_description, write_description
from .encoding import encode_sample
from .exclusions import read_exclusions
from .index import finished_shards, read_index, read_rows, read_shard_info
from .record import DamagedError, Record, ShardInfo
from .sample import Sample
from .store import Store
from .verification import Damage, Verification, check_shard, verify
from .writer import remove_shard, write_shard

__all__ = [
    "FORMAT_VERSION",
    "Damage",
    "DamagedError",
    "Dataset",
    "Record",
    "Sample",
    "ShardInfo",
    "Store",
    "Verification",
    "check_shard",
    "encode_sample",
    "finished_shards",
    "open_dataset",
    "read_description",
    "read_exclusions",
    "read_index",
    "read_rows",
    "read_shard_info",
    "remove_shard",
    "verify",
    "write_description",
    "write_shard",
]
