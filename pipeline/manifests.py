"""The inputs that a table's rows describe: a manifest of paths, or Parquet that holds the images itself."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any
from urllib.parse import quote

from ..errors import UsageError
from . import locations
from .locations import IMAGE_SUFFIXES, folder_of, is_url
from .parquet import byte_columns, open_parquet, parquet_rows
from .records import MAP_KINDS, Input
from .settings import ManifestOptions
from .tables import column_named, image_column, the_only

_SAMPLED_ROWS = 100


class ManifestPaths:
    """Finds the files that one manifest names."""

    def __init__(self, manifest: str, root: str | None, files: locations.LocalFiles) -> None:
        self.manifest, self._files = manifest, files
        self._roots = [locations.absolute(root).rstrip("/") if root else folder_of(manifest)]
        if not root and not is_url(manifest):
            self._roots.append(os.getcwd())  # as after `find photos > lists/all.txt`
        self._first_missing: str | None = None
        self.found = 0

    def candidates(self, entry: str) -> list[str]:
        if entry.startswith(("/", "~/")) or is_url(entry):
            return [locations.absolute(entry)]
        forms = [entry.replace("\\", "/"), entry] if "\\" in entry else [entry]
        if locations.is_web(self._roots[0]):
            forms = [quote(form, safe="/%?=&") for form in forms]
        return [f"{root}/{form.removeprefix('./')}" for root in self._roots for form in forms]

    def locate(self, entry: str) -> str:
        candidates = self.candidates(entry)
        for candidate in candidates:
            if location := candidate if is_url(candidate) else self._files.find(candidate):
                self.found += 1
                return location
        self._first_missing = self._first_missing or candidates[0]
        return self._files.resolve(candidates[0])

    def check(self) -> None:
        """One missing file is that input's failure, but when all are missing the mistake is the call's."""
        if self._first_missing and not self.found:
            raise UsageError(
                f"none of its files exists, starting with {self._first_missing}; "
                "--image-root says what relative paths start from"
            )


def table_inputs(
    columns: list[str],
    rows: Iterator[tuple[int, dict[str, Any]]],
    paths: ManifestPaths,
    options: ManifestOptions,
) -> Iterator[Input]:
    head = list(islice(rows, _SAMPLED_ROWS))
    map_columns = {kind: column for kind in MAP_KINDS if (column := column_named(kind, columns))}
    others = [column for column in columns if column not in map_columns.values()]
    images = image_column([row for _, row in head], others, options.image_column)
    id_column = _id_column(columns, options.id_column)
    for number, row in chain(head, rows):
        item = Input(location=paths.manifest, id=_id(row, id_column), metadata=row)
        if entry := str(row.pop(images, None) or "").strip():
            item.location = paths.locate(entry)
        else:
            item.member, item.problem = str(number), f"missing: its {images!r} cell is empty"
        for kind, column in map_columns.items():
            # A museum's own `regions` column, which says "Europe", is metadata.
            if str(row.get(column)).lower().endswith((*IMAGE_SUFFIXES, ".npy")):
                item.maps[kind] = paths.locate(row.pop(column))
        yield item
    paths.check()


def parquet_inputs(paths: ManifestPaths, options: ManifestOptions) -> Iterator[Input]:
    file = open_parquet(paths.manifest)
    columns, bulky = file.schema_arrow.names, byte_columns(file)
    images = column_named(options.image_column or "image", bulky)
    if bulky and not images and not options.image_column:
        images = the_only(bulky)
    rows = enumerate(parquet_rows(file, images))
    if not images:
        yield from table_inputs([name for name in columns if name not in bulky], rows, paths, options)
        return
    id_column = _id_column(columns, options.id_column)
    for number, row in rows:
        name = (row.pop(images, None) or {}).get("path")
        item_id = _id(row, id_column)
        yield Input(
            location=paths.manifest, member=str(number), name=name, column=images, id=item_id, metadata=row
        )


def _id_column(columns: Sequence[str], asked: str | None) -> str | None:
    column = column_named(asked or "id", columns)
    if asked and not column:
        raise UsageError(f"no column {asked!r} among {', '.join(columns)}")
    return column


def _id(row: dict[str, Any], column: str | None) -> str | None:
    value = row.get(column or "")
    if value in (None, "") or value != value:  # NaN
        return None
    return re.sub(r"^(\d+)\.0$", r"\1", str(value))  # pandas turns whole numbers beside a gap into floats
