"""The folder of `--maps`, in which a guide map is found by its image's name."""

from collections.abc import Iterable, Iterator

from ..errors import UsageError
from .locations import absolute, kind_of
from .records import MAP_KINDS, Input


def maps_in_folder(folder: str | None, stem: str) -> dict[str, str]:
    if not folder:
        return {}
    names = (
        (kind, f"{absolute(folder).rstrip('/')}/{stem}.{kind}.{type_}")
        for kind in MAP_KINDS
        for type_ in ("npy", "png")
    )
    return {kind: location for kind, location in names if kind_of(location)}


def with_maps_of_their_own(inputs: Iterable[Input], folder: str) -> Iterator[Input]:
    """Yields `inputs`, and raises `UsageError` if two of them would take the same map."""
    first: dict[str, str] = {}
    for item in inputs:
        other = first.setdefault(item.stem, item.source)
        if other != item.source and maps_in_folder(folder, item.stem).keys() - item.maps.keys():
            raise UsageError(
                f"--maps: {other} and {item.source} would share the maps named {item.stem}: "
                "rename one, or name the maps in a manifest"
            )
        yield item
