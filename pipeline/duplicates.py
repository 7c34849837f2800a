"""Which pictures are near-duplicates of which, in time that grows with their number, not its square."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from ..shards import Store
from .fingerprints import BITS, Fingerprint

MAX_DISTANCE = 52  # differing bits; unrelated pictures differ in about 128
_BANDS, _BAND_BITS = 64, 20  # two fingerprints are compared only if they agree on all bits of some band
_NEIGHBOURS = 16  # compared within a bucket, which bounds the work however many pictures are alike
_SCHEMA = pa.schema(
    [("key", pa.string()), ("fingerprint", pa.binary(BITS // 8)), ("duplicate_of", pa.string())],
    metadata={b"format_version": b"1"},
)


def find_originals(fingerprints: np.ndarray, settled: int = 0) -> dict[int, int]:
    """For each duplicate among uint8 [N,32] fingerprints, the earlier one that is kept in its place.

    The first `settled` are all kept. A picture is dropped only for one that is kept, so a chain of
    small differences cannot join unlike pictures.
    """
    words = np.ascontiguousarray(fingerprints).view(np.uint64)
    random = np.random.default_rng(0)
    # Low frequencies survive cropping best, so the bands prefer them.
    weights = 1 / (np.arange(BITS) + 16)
    columns = np.ascontiguousarray(fingerprints.T)
    pairs = np.empty(0, np.int64)
    for _ in range(_BANDS):
        band = np.zeros(len(words), np.uint32)
        for bit in random.choice(BITS, _BAND_BITS, replace=False, p=weights / weights.sum()):
            band = band << 1 | columns[bit // 8] >> int(7 - bit % 8) & 1
        order = np.argsort(band, kind="stable")
        band, places = band[order], np.arange(len(order))
        first = np.searchsorted(band, band)
        # Each is compared with its bucket's first few, which are the ones most likely to be kept.
        for rank in range(_NEIGHBOURS):
            places = places[places > first[places] + rank]
            earlier, later = order[first[places] + rank], order[places]
            close = (later >= settled) & (
                np.bitwise_count(words[earlier] ^ words[later]).sum(1) <= MAX_DISTANCE
            )
            pairs = np.concatenate([pairs, later[close] * len(words) + earlier[close]])
        pairs = np.unique(pairs)
    originals: dict[int, int] = {}
    for pair in pairs.tolist():
        later, earlier = divmod(pair, len(words))
        if earlier not in originals:
            originals.setdefault(later, earlier)
    return originals


class Duplicates:
    """What has been decided, stored beside the plan: a file to each of its parts."""

    def __init__(self, state: Store) -> None:
        self._state = state
        names = [name for name in state.names() if name.startswith("duplicates-")]
        self.parts = {int(name.removeprefix("duplicates-").partition(".")[0]) for name in names}
        tables = [pa.ipc.open_file(state.read(name)).read_all() for name in names]
        self._table = pa.concat_tables([_SCHEMA.empty_table(), *tables])

    def decide(self, part: int, found: Iterable[Fingerprint]) -> None:
        """What earlier runs kept stays. Among the new, the copy with the most pixels is kept."""
        seen = set(self._table["key"].to_pylist())
        new = sorted(
            (entry for entry in found if entry.key not in seen), key=lambda entry: (-entry.pixels, entry.key)
        )
        kept = self._table.filter(self._table["duplicate_of"].is_null())
        keys = kept["key"].to_pylist() + [entry.key for entry in new]
        bits = kept["fingerprint"].to_pylist() + [entry.bits for entry in new]
        originals = find_originals(np.frombuffer(b"".join(bits), np.uint8).reshape(-1, BITS // 8), len(kept))
        of = [keys[originals[index]] if index in originals else None for index in range(len(kept), len(keys))]
        table = pa.table([keys[len(kept) :], bits[len(kept) :], of], schema=_SCHEMA)
        with (
            self._state.writing(f"duplicates-{part:06d}.arrow") as file,
            pa.ipc.new_file(file, _SCHEMA) as writer,
        ):
            writer.write_table(table)
        self._table = pa.concat_tables([self._table, table])
        self.parts.add(part)

    def originals(self) -> dict[str, str]:
        """For each duplicate, the key that is kept instead. Both are without their variant."""
        dropped = self._table.drop_null()
        return dict(zip(dropped["key"].to_pylist(), dropped["duplicate_of"].to_pylist(), strict=True))
