"""From what the user named to a stream of inputs, in a stable order. No image is opened here."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any
from urllib.parse import quote

import pyarrow as pa
from braceexpand import braceexpand

from ..errors import UsageError
from . import locations
from .locations import IMAGE_SUFFIXES, file_name, folder_of, is_image, is_url, kind_of, without_secrets
from .parquet import byte_columns, open_parquet, parquet_rows
from .records import MAP_KINDS, Input
from .settings import ManifestOptions
from .tables import LIST_COLUMN, column_named, image_column, read_table
from .tars import TAR_SUFFIXES, tar_inputs

_TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".tab", ".lst", ".list")
_PARQUET_SUFFIXES = (".parquet", ".pq")
_CONTAINERS = TAR_SUFFIXES + _PARQUET_SUFFIXES
_UNSUPPORTED = {
    (".xlsx", ".xls", ".ods", ".json", ".jsonl"): "save it as CSV or Parquet",
    (".zip",): "unpack it, or name it as 'zip://::FILE.zip'",
}
_CLUTTER = (".xmp", ".aae", ".ds_store", "thumbs.db", "desktop.ini")
_OWN_MAPS = tuple(f".{kind}.png" for kind in MAP_KINDS)
_SAMPLED_ROWS = 100


class InputFinder:
    def __init__(self, options: ManifestOptions | None = None, output: str = "/dev/null") -> None:
        self._options, self._output = options or ManifestOptions(), output
        self._files = locations.LocalFiles()

    def find(self, names: Sequence[str]) -> Iterator[Input]:
        """Checks at once that each name exists, and lists the inputs as they are asked for."""
        stems = {form for name in names if is_image(name) for form in (name, name.rpartition(".")[0])}
        named = []
        for name in names:
            # A shell turns `photos/*` into the images and their sidecars alike.
            is_sidecar = name.lower().endswith(_CLUTTER + _OWN_MAPS) or (
                name.lower().endswith((".txt", ".json", ".xml")) and name.rpartition(".")[0] in stems
            )
            if not name or not (found := self._guarded(name, self._expand, locations.absolute(name))):
                raise UsageError(f"no such file or folder: {without_secrets(name)}")
            if not (is_sidecar and stems and len(names) > 1):
                named.append((name, found))
        return (item for name, found in named for item in self._inputs_named(name, found))

    def _inputs_named(self, name: str, found: list[tuple[str, str]]) -> Iterator[Input]:
        inputs = (item for location, kind in found for item in self._inputs_at(location, kind))
        if (item := self._guarded(name, next, inputs, None)) is None:
            raise UsageError(f"no images in {without_secrets(name)}")
        while item:
            yield item
            item = self._guarded(name, next, inputs, None)

    @staticmethod
    def _guarded(name: str, function: Any, *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except UsageError:
            raise
        except Exception as error:
            if not (is_url(name) or isinstance(error, OSError | pa.ArrowException)):
                raise  # a remote filesystem may raise anything, but a local one does not
            cause = "no such file" if isinstance(error, FileNotFoundError) and is_url(name) else error
            raise UsageError(without_secrets(f"cannot read {name}: {' '.join(str(cause).split())}")) from None

    def _expand(self, pattern: str) -> list[tuple[str, str]]:
        """Locations and their kinds. A name that exists is never read as a pattern."""
        has_braces = bool(re.search(r"\{[^{}]*(,|\.\.)[^{}]*\}", pattern))
        if not (has_braces and locations.is_web(pattern)) and (kind := kind_of(pattern)):
            return [(pattern, kind)]
        if has_braces:
            parts = [(part, self._expand(part)) for part in braceexpand(pattern)]
            if missing := [part for part, found in parts if not found and not re.search(r"[*?]", part)]:
                raise UsageError(f"no such file or folder: {without_secrets(missing[0])}")
            return [entry for _, found in parts for entry in found]
        if not re.search(r"[*?\[]", pattern):
            return []
        found = [path for path in locations.matches(pattern) if not path.startswith(self._output + "/")]
        if files := list(_wanted(found, (IMAGE_SUFFIXES, TAR_SUFFIXES, _PARQUET_SUFFIXES))):
            folders = (
                [] if "**" in pattern else [p for p in found if not is_image(p) and kind_of(p) == "directory"]
            )
            return [(path, "file") for path in files] + [(path, "directory") for path in folders]
        return [(path, kind_of(path) or "file") for path in found]

    def _inputs_at(self, location: str, kind: str) -> Iterator[Input]:
        if kind == "directory":
            files = list(locations.files_under(location, self._output))
            for file in _wanted(files, (IMAGE_SUFFIXES, TAR_SUFFIXES, _PARQUET_SUFFIXES)):
                yield from [Input(location=file)] if is_image(file) else self._inputs_at(file, "file")
            return
        location = location if is_url(location) else self._files.resolve(location)
        name = file_name(location).lower()
        for suffixes, advice in _UNSUPPORTED.items():
            if name.endswith(suffixes):
                raise UsageError(f"cannot take inputs from {without_secrets(location)}; {advice}")
        try:
            if name.endswith(TAR_SUFFIXES):
                yield from tar_inputs(location)
            elif name.endswith(_PARQUET_SUFFIXES):
                yield from self._parquet_inputs(location)
            elif name.endswith(_TEXT_SUFFIXES):
                yield from self._text_inputs(location)
            else:
                yield Input(location=location)
        except (UsageError, pa.ArrowException) as error:
            raise UsageError(without_secrets(f"{location}: {' '.join(str(error).split())}")) from None

    def _text_inputs(self, manifest: str) -> Iterator[Input]:
        with locations.fetch(manifest) as file:
            columns, rows = read_table(file, self._options.image_column)
            yield from (
                self._table_inputs(manifest, columns, rows) if columns else self._listed(manifest, rows)
            )

    def _listed(self, manifest: str, rows: Iterable[tuple[int, dict[str, str]]]) -> Iterator[Input]:
        """A list may also name folders, globs, tars and Parquet files."""
        paths = _ManifestPaths(manifest, self._options.image_root, self._files)
        started = False
        for _, row in rows:
            entry = row[LIST_COLUMN]
            if (
                is_image(entry)
                and "*" not in entry
                or is_url(entry)
                and not entry.endswith((*_CONTAINERS, "/"))
                and "*" not in entry
            ):
                yield Input(location=paths.locate(entry))
            elif found := next(filter(None, map(self._expand, paths.candidates(entry))), None):
                paths.found += 1
                for location, kind in found:
                    is_bundle = kind == "directory" or location.lower().endswith(_CONTAINERS)
                    yield from (
                        self._inputs_at(location, kind)
                        if is_bundle
                        else [Input(location=paths.locate(location))]
                    )
            elif started or entry.endswith(_CONTAINERS) or re.fullmatch(r"\S*(/|\*\.)\S*", entry):
                yield Input(location=paths.locate(entry))
            else:
                continue  # a title above the list
            started = True
        paths.check()

    def _parquet_inputs(self, location: str) -> Iterator[Input]:
        file = open_parquet(location)
        columns, bulky, asked = file.schema_arrow.names, byte_columns(file), self._options.image_column
        if asked:
            images = column_named(asked, bulky)
        elif len(bulky) > 1 and not column_named("image", bulky):
            raise UsageError(
                f"the images could be in {' or '.join(map(repr, bulky))}; choose with --image-column"
            )
        else:
            images = column_named("image", bulky) or next(iter(bulky), None)
        rows = enumerate(parquet_rows(file, images))
        if not images:
            yield from self._table_inputs(location, [name for name in columns if name not in bulky], rows)
            return
        id_column = self._id_column(columns)
        for number, row in rows:
            name = (row.pop(images, None) or {}).get("path")
            yield Input(
                location=location,
                member=str(number),
                name=name,
                column=images,
                id=_id(row, id_column),
                metadata=row,
            )

    def _table_inputs(
        self, manifest: str, columns: list[str], rows: Iterator[tuple[int, dict[str, Any]]]
    ) -> Iterator[Input]:
        head = list(islice(rows, _SAMPLED_ROWS))
        map_columns = {kind: column for kind in MAP_KINDS if (column := column_named(kind, columns))}
        others = [column for column in columns if column not in map_columns.values()]
        images = image_column([row for _, row in head], others, self._options.image_column)
        id_column = self._id_column(columns)
        paths = _ManifestPaths(manifest, self._options.image_root, self._files)
        for number, row in chain(head, rows):
            item = Input(location=manifest, id=_id(row, id_column), metadata=row)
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

    def _id_column(self, columns: Sequence[str]) -> str | None:
        column = column_named(self._options.id_column or "id", columns)
        if self._options.id_column and not column:
            raise UsageError(f"no column {self._options.id_column!r} among {', '.join(columns)}")
        return column


def _id(row: dict[str, Any], column: str | None) -> str | None:
    value = row.get(column or "")
    if value in (None, "") or value != value:  # NaN
        return None
    return re.sub(r"^(\d+)\.0$", r"\1", str(value))  # pandas turns whole numbers beside a gap into floats


def _wanted(files: Sequence[str], kinds: Sequence[tuple[str, ...]]) -> Iterator[str]:
    """The files of the first kind that occurs: beside images or tars, the rest are indexes and sidecars."""
    # Another dataset's brush tip is no portrait.
    tips = {f"{folder_of(file)}/tip.png" for file in files if file.endswith("/dataset.json")}
    for suffixes in kinds:
        found = False
        for file in files:
            name = (file_name(file) if "::" in file else file).lower()
            if name.endswith(suffixes) and not name.endswith(_OWN_MAPS) and file not in tips:
                found = True
                yield file
        if found:
            return


class _ManifestPaths:
    """Finds the files that one manifest names."""

    def __init__(self, manifest: str, root: str | None, files: locations.LocalFiles) -> None:
        self._files = files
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
