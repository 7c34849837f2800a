"""Rows as a CSV file that is safe to open in a spreadsheet."""

import csv
import io
from typing import Any

import numpy as np

from .catalog import Catalog

_FORMULA_STARTS = ("=", "+", "-", "@")


def to_csv(catalog: Catalog, indices: np.ndarray) -> bytes:
    """The chosen rows, with a column for each metadata field."""
    names = [name for name in catalog.rows.column_names if name not in ("metadata", "label_counts")]
    columns = [catalog.column(name) for name in names]
    fields = sorted(set().union(*catalog.metadata))
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([*names, *(f"metadata.{field}" for field in fields)])
    for index in indices.tolist():
        cells = [*(column[index] for column in columns), *map(catalog.metadata[index].get, fields)]
        writer.writerow(map(_as_text, cells))
    return buffer.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads accents


def _as_text(cell: Any) -> Any:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS) else cell
