"""Lists and CSV files as people save them, and which of a table's columns holds the images."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import IO, Any

from ..errors import UsageError
from .locations import is_image, is_url

Row = tuple[int, dict[str, str]]  # its line, and its cells by column

LIST_COLUMN = "path"
_HEAD_LINES = 200  # the header and a sample of rows are looked for in these
_SEPARATORS = ",\t;|"
_IMAGE_COLUMNS = {
    *("path", "file", "filename", "filepath", "url", "source"),
    *("image", "imagepath", "imagefile", "imageurl", "img", "imgpath", "imgurl"),
}

csv.field_size_limit(2**24)


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def column_named(name: str, columns: Iterable[str]) -> str | None:
    """The column called `name`, in any letter case and with any spacing."""
    return next((column for column in columns if _plain(column) == _plain(name)), None)


def _names_image(value: Any) -> bool:
    return isinstance(value, str) and (is_image(value) or is_url(value))


def image_column(rows: Sequence[dict[str, Any]], columns: Sequence[str], asked: str | None) -> str:
    """The column that names the images, judged by the names of the columns and by the first rows."""
    if asked:
        if column := column_named(asked, columns):
            return column
        raise UsageError(f"no column {asked!r} among {', '.join(columns)}")
    named = [column for column in columns if _plain(column) in _IMAGE_COLUMNS]
    naming = [column for column in columns if any(_names_image(row.get(column)) for row in rows)]
    both = [column for column in named if column in naming]
    pictures = [
        column for column in naming if any(is_image(str(row.get(column)).partition("?")[0]) for row in rows)
    ]
    candidates = [column for column in both if column in pictures] or both or naming or named
    if not candidates:
        raise UsageError(f"none of {', '.join(columns)} seems to hold images; name it with --image-column")
    return the_only(candidates)


def the_only(columns: Sequence[str]) -> str:
    if len(columns) > 1:
        raise UsageError(
            f"the images could be in {' or '.join(map(repr, columns))}; choose with --image-column"
        )
    return columns[0]


def read_table(file: IO[bytes], asked: str | None) -> tuple[list[str] | None, Iterator[Row]]:
    """A text table's columns, in lower case, and its rows. A plain list has no columns but `LIST_COLUMN`."""
    lines = _lines(file)
    head = list(islice(lines, _HEAD_LINES))
    header = max(
        (found for separator in _SEPARATORS if (found := _header(head, separator, asked))), default=None
    )
    if header is None:
        return None, _entries(chain(head, lines), 0)
    *_, end, separator, names = header
    if sum(map(bool, names)) == 1:
        return None, _entries(chain(head[end:], lines), end)
    columns = [" ".join(name.casefold().split()) or f"column {n}" for n, name in enumerate(names, 1)]
    if repeated := next((name for name in columns if columns.count(name) > 1), None):
        raise UsageError(f"line {end} has two columns called {repeated!r}")
    return columns, _rows(chain(head[end:], lines), end, separator, names, columns)


def _lines(file: IO[bytes]) -> Iterator[str]:
    encoding = json.detect_encoding(file.read(4))  # by its byte-order mark, else UTF-8
    file.seek(0)
    try:
        for number, line in enumerate(io.TextIOWrapper(file, encoding), 1):
            if "\0" in line:
                raise UsageError(f"line {number} holds a zero byte, so it is damaged or is not text")
            line = line.lstrip("\ufeff")  # a mark in the middle comes from joining two files
            yield "\n" if line.startswith("```") else line  # pasted from Markdown
    except UnicodeError:
        raise UsageError("its text is not UTF-8; save it as UTF-8") from None


def _header(
    head: list[str], separator: str, asked: str | None
) -> tuple[bool, int, int, str, list[str]] | None:
    """The likeliest header if cells are split at `separator`: (named, width, last line, separator, cells)."""
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    known = {_plain(asked)} if asked else _IMAGE_COLUMNS
    best, widths = None, []
    for row in reader:
        cells = [cell.strip() for cell in row]
        width = sum(map(bool, cells))
        if any(map(_names_image, cells)):
            if best and (best[0] or len(cells) > 1):
                return best
            if len(cells) == 1 and not any(other in cells[0] for other in _SEPARATORS):
                return None  # a plain list
        elif width:
            widths.append(len(cells))
            named = any(_plain(cell) in known for cell in cells)
            # Titles lie above the header, and rows without an image below it.
            if (named or width > 1) and (best is None or (named, width) > best[:2]):
                best = (named, width, reader.line_num, separator, cells)
    is_table = len(widths) > 1 and min(widths) == max(widths)
    return best if best and (best[0] or is_table) else None


def _rows(
    lines: Iterable[str], before: int, separator: str, names: list[str], columns: list[str]
) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = before + 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells[len(columns) :]):
                raise UsageError(
                    f"line {line} has {len(cells)} cells under {len(columns)} columns; "
                    f"put a value that holds {separator!r} in quotes"
                )
            if reader.line_num + before > line and any(_swallows(cell, separator) for cell in cells):
                raise UsageError(f"line {line} opens a quote that runs on into other rows")
            if (
                any(cells)
                and cells != names
                and not (cells[0].startswith("#") and not any(map(_names_image, cells)))
            ):
                cells += [""] * (len(columns) - len(cells))
                yield line, {c: v for c, v, name in zip(columns, cells, names, strict=False) if name or v}
            line = before + reader.line_num + 1
    except csv.Error as error:
        raise UsageError(f"line {line}: {error}") from None


def _swallows(cell: str, separator: str) -> bool:
    """Whether a cell of several lines holds what should have been further rows."""
    later = (line.split(separator) for line in cell.splitlines()[1:])
    return any(len(parts) > 1 and any(is_image(part.strip(' "')) for part in parts) for parts in later)


def _unquote(line: str) -> str:
    text = line.strip().strip(_SEPARATORS).strip()  # a spreadsheet pads with empty columns
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text


def _entries(lines: Iterable[str], before: int) -> Iterator[Row]:
    for number, line in enumerate(lines, before + 1):
        text = _unquote(line)
        if not text or text.startswith("# ") or (text[0] == "#" and not is_image(text)):
            continue
        if not _names_image(text) and any(map(is_image, map(_unquote, re.split(f"[{_SEPARATORS}]", text)))):
            raise UsageError(f"line {number} has several cells, but no header above it names them")
        yield number, {LIST_COLUMN: text}
