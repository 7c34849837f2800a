"""From what the user named to a stream of inputs, in a stable order. No image is opened here."""

import csv
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa
from braceexpand import UnbalancedBracesError, braceexpand  # pyright: ignore[reportAttributeAccessIssue]

from ..errors import UsageError
from . import locations
from .locations import file_name, folder_of, is_image, is_url, kind_of, without_secrets
from .manifests import ManifestPaths, parquet_inputs, table_inputs
from .records import MAP_KINDS, Input
from .settings import ManifestOptions
from .tables import LIST_COLUMN, Row, read_table
from .tars import TAR_SUFFIXES, tar_inputs

Found = list[tuple[str, str]]  # locations, each with its kind

_TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".tab", ".lst", ".list")
_PARQUET_SUFFIXES = (".parquet", ".pq")
_CONTAINERS = TAR_SUFFIXES + _PARQUET_SUFFIXES
_MAX_NAMES = 10_000_000  # from one pattern with braces
_UNSUPPORTED = {
    (".xlsx", ".xls", ".ods", ".json", ".jsonl"): "save it as CSV or Parquet",
    (".zip",): "unpack it, or name it as 'zip://::FILE.zip'",
}
_OWN_MAPS = tuple(f".{kind}.png" for kind in MAP_KINDS)
_SIDECARS = (
    ".xmp",
    ".aae",
    ".xml",
    ".json",
    ".md",
    ".npy",
    ".ds_store",
    "thumbs.db",
    "desktop.ini",
    *_OWN_MAPS,
)


class InputFinder:
    def __init__(
        self,
        options: ManifestOptions | None = None,
        output: str = os.devnull,
        note: Callable[[str], object] = lambda _: None,
        svg: bool = False,  # whether SVG files are images too
    ) -> None:
        self._options, self._output, self._note = options or ManifestOptions(), output, note
        self._files, self._svg = locations.LocalFiles(), svg

    def find(self, names: Sequence[str]) -> Iterator[Input]:
        """Checks at once that each name exists, and lists the inputs as they are asked for."""
        # A shell turns `photos/*` into the images and their sidecars alike.
        images = [name for name in names if _is_portrait(name, self._svg)]
        captions = {f"{stem}.txt" for name in images for stem in (name, name.rpartition(".")[0])}
        named = []
        for name in names:
            with _reading(name):
                found = self._expand(locations.absolute(name)) if name else []
            if not found:
                raise UsageError(f"no such file or folder: {without_secrets(name)}")
            if not (images and (name in captions or name.lower().endswith(_SIDECARS))):
                named.append((name, found))
        return self._inputs_named(named)

    def _inputs_named(self, named: list[tuple[str, Found]]) -> Iterator[Input]:
        empty = []
        for name, found in named:
            inputs = (item for location, kind in found for item in self._inputs_at(location, kind))
            with _reading(name):
                if first := next(inputs, None):
                    yield first
                    yield from inputs
                else:
                    empty.append(without_secrets(name))
        if len(empty) == len(named):
            raise UsageError(f"no images in {', '.join(empty[:3])}")
        for name in empty:
            self._note(f"No images in {name}")

    def _expand(self, pattern: str) -> Found:
        """A name that exists is never read as a pattern."""
        has_braces = bool(re.search(r"\{[^{}]*(,|\.\.)[^{}]*\}", pattern))
        if not (has_braces and locations.is_web(pattern)) and (kind := kind_of(pattern)):
            return [(pattern, kind)]
        if has_braces:
            return list(self._expand_braces(pattern))
        if not re.search(r"[*?\[]", pattern):
            return []
        paths = [path for path in locations.matches(pattern) if not path.startswith(self._output + "/")]
        if not (files := self._wanted(paths)):
            return [(path, kind_of(path) or "file") for path in paths]
        others = [] if "**" in pattern else sorted(set(paths).difference(files))  # `**` has entered them
        folders = [path for path in others if kind_of(path) == "directory"]
        return [(path, "file") for path in files] + [(path, "directory") for path in folders]

    def _expand_braces(self, pattern: str) -> Iterator[tuple[str, str]]:
        ranges = re.findall(r"\{(-?\d+)\.\.(-?\d+)", pattern)
        if math.prod(abs(int(last) - int(first)) + 1 for first, last in ranges) > _MAX_NAMES:
            # braceexpand holds every number of a range before it gives the first name.
            raise UsageError(f"{without_secrets(pattern)} stands for more than {_MAX_NAMES:,} names")
        try:
            for part in braceexpand(pattern):
                if not (found := self._expand(part)) and not re.search(r"[*?]", part):
                    raise UsageError(f"no such file or folder: {without_secrets(part)}")
                yield from found
        except UnbalancedBracesError:
            raise UsageError(f"the braces in {without_secrets(pattern)} do not pair up") from None

    def _wanted(self, files: Sequence[str]) -> list[str]:
        """Images, or else tars, or else Parquet files: beside the former, the latter are usually indexes."""
        # Another dataset's brush tip is no portrait.
        tips = {f"{folder_of(file)}/tip.png" for file in files if file.endswith("/dataset.json")}
        if images := [file for file in files if _is_portrait(_typed(file), self._svg) and file not in tips]:
            if bundles := [file for file in files if _typed(file).endswith(_CONTAINERS)]:
                self._note(
                    f"Taking images only; to read {without_secrets(bundles[0])} and its like, name them"
                )
            return images
        tars = [file for file in files if _typed(file).endswith(TAR_SUFFIXES)]
        return tars or [file for file in files if _typed(file).endswith(_PARQUET_SUFFIXES)]

    def _inputs_at(self, location: str, kind: str) -> Iterator[Input]:
        if kind == "directory":
            for file in self._wanted(list(locations.files_under(location, self._output))):
                yield from (
                    [Input(location=file)] if is_image(file, self._svg) else self._inputs_at(file, "file")
                )
            return
        location = location if is_url(location) else self._files.resolve(location)
        name = file_name(location).lower()
        for suffixes, advice in _UNSUPPORTED.items():
            if name.endswith(suffixes):
                raise UsageError(f"cannot take inputs from {without_secrets(location)}; {advice}")
        if name.endswith(TAR_SUFFIXES):
            yield from tar_inputs(location, self._svg)
        elif name.endswith(_PARQUET_SUFFIXES + _TEXT_SUFFIXES):
            paths = ManifestPaths(location, self._options.image_root, self._files)
            try:
                is_text = name.endswith(_TEXT_SUFFIXES)
                yield from self._text_inputs(paths) if is_text else parquet_inputs(paths, self._options)
            # pyarrow raises Python's own errors too, as for a name or a cell that is not UTF-8.
            except (ValueError, OverflowError, csv.Error, pa.ArrowException) as error:
                raise UsageError(without_secrets(f"{location}: {' '.join(str(error).split())}")) from None
        else:
            yield Input(location=location)

    def _text_inputs(self, paths: ManifestPaths) -> Iterator[Input]:
        with locations.fetch(paths.manifest) as file:
            columns, rows = read_table(file, self._options.image_column)
            if columns:
                yield from table_inputs(columns, rows, paths, self._options)
            else:
                yield from self._listed(rows, paths)

    def _listed(self, rows: Iterable[Row], paths: ManifestPaths) -> Iterator[Input]:
        """A list may also name folders, globs, tars and Parquet files."""
        started = False
        for _, row in rows:
            entry = row[LIST_COLUMN]
            is_one_url = is_url(entry) and not entry.endswith((*_CONTAINERS, "/"))
            if (is_image(entry, self._svg) or is_one_url) and "*" not in entry:
                yield Input(location=paths.locate(entry))
            elif found := next(filter(None, map(self._expand, paths.candidates(entry))), None):
                paths.found += 1
                for location, kind in found:
                    if kind == "directory" or location.lower().endswith(_CONTAINERS):
                        yield from self._inputs_at(location, kind)
                    else:
                        yield Input(location=paths.locate(location))
            elif started or entry.endswith(_CONTAINERS) or re.fullmatch(r"\S*(/|\*\.)\S*", entry):
                yield Input(location=paths.locate(entry))
            else:
                continue  # a title above the list
            started = True
        paths.check()


def _typed(location: str) -> str:
    """In lower case and ending with the file's suffix, which in a chained URL is not the last."""
    return (file_name(location) if "::" in location else location).lower()


def _is_portrait(name: str, svg: bool) -> bool:
    return is_image(name, svg) and not name.lower().endswith(_OWN_MAPS)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except UsageError:
        raise
    except Exception as error:
        if not (is_url(name) or isinstance(error, OSError)):
            raise  # a remote filesystem may raise anything, but a local one does not
        cause = "no such file" if isinstance(error, FileNotFoundError) and is_url(name) else str(error)
        raise UsageError(without_secrets(f"cannot read {name}: {' '.join(cause.split())}")) from None
