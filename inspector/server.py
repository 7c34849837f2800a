"""The viewer's web server. Requests name keys, never paths, so only a dataset's own members can be served."""

import errno
import socket
import threading
from collections.abc import Collection, Sequence
from dataclasses import asdict, fields
from typing import Any

import numpy as np
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from ..errors import UsageError
from ..shards import DamagedError, Dataset, Sample, Store
from .catalog import Catalog, Query
from .export import FORMATS, ExportOptions, encode
from .flags import Flags
from .guard import OwnPagesOnly
from .metrics import metric
from .pages import PLAYER_MEMBERS, STATIC, dataset_name, describe_sample, label_colors, render_page
from .table import to_csv
from .thumbnails import thumbnail

DEFAULT_PORT = 8765
PAGE_SIZE = 60


class Viewer:
    """The endpoints. The gallery lists the first dataset; a second is shown beside it."""

    def __init__(self, locations: Sequence[str], flags: str | None = None) -> None:
        self.datasets = [Dataset(Store(location)) for location in locations]
        self.names = [dataset_name(dataset) for dataset in self.datasets]
        if len(set(self.names)) < len(self.names):  # as with round/out and tip/out
            self.names = ["/".join(dataset.store.url.split("/")[-2:]) for dataset in self.datasets]
        self.flags = Flags(self.datasets[0].store, flags)
        self.flags.keys()  # a file that is no exclusion list is refused now, not at the first flag
        self.catalog = self._new_catalog()
        self._refreshing = threading.Lock()

    def _new_catalog(self) -> Catalog:
        first, *others = self.datasets
        other = Catalog(others[0].rows, others[0].description["labels"]) if others else None
        return Catalog(first.rows, first.description["labels"], other)

    def page(self, request: Request) -> Response:
        return HTMLResponse(render_page("inspector.html", name=self.names[0]))

    def overview(self, request: Request) -> Response:
        """Polled by the page, which is how a running job's new shards appear."""
        with self._refreshing:
            if any([dataset.refresh() for dataset in self.datasets]):  # noqa: C419 (each must refresh)
                self.catalog = self._new_catalog()
        catalog, flagged = self.catalog, self.flags.keys()
        return JSONResponse(
            {
                "datasets": [
                    {
                        "name": name,
                        "samples": len(dataset),
                        "complete": dataset.description["complete"],
                        "settings": dataset.description["settings"],
                        "problems": list(dataset.unreadable.values()),
                    }
                    for name, dataset in zip(self.names, self.datasets, strict=True)
                ],
                "counts": {**catalog.counts, "flagged": sum(key in self.datasets[0] for key in flagged)},
                "splits": sorted(set(catalog.column("split"))),
                "regions": label_colors(self.datasets[0]),
                "metrics": {name: asdict(metric(name)) for name in catalog.metrics},
                "metadata": catalog.metadata_fields,
                "flags": self.flags.location,
                "formats": list(FORMATS),
                "page_size": PAGE_SIZE,
            }
        )

    def _selection(self, request: Request) -> tuple[Catalog, np.ndarray, set[str]]:
        given = request.query_params
        query = Query(**{field.name: given[field.name] for field in fields(Query) if field.name in given})
        catalog, flagged = self.catalog, self.flags.keys()
        return catalog, catalog.select(query, flagged), flagged

    def inputs(self, request: Request) -> Response:
        catalog, indices, flagged = self._selection(request)
        pages = max(1, -(-len(indices) // PAGE_SIZE))
        asked = request.query_params.get("page", "1")
        page = min(max(int(asked), 1), pages) if asked.isdecimal() else 1
        sort = request.query_params.get("sort", "").removeprefix("-")
        rows = []
        for index in indices[(page - 1) * PAGE_SIZE : page * PAGE_SIZE].tolist():
            row = catalog.row(index)
            row |= {"flagged": row["key"] in flagged, "partner": _partner(catalog, index)}
            if sort in catalog.labels and row["label_counts"]:
                row[sort] = row["label_counts"][catalog.labels.index(sort)]
            rows.append(row)
        return JSONResponse({"total": len(indices), "page": page, "pages": pages, "rows": rows})

    def inputs_csv(self, request: Request) -> Response:
        catalog, indices, _ = self._selection(request)
        return _download(to_csv(catalog, indices), "inputs.csv", "text/csv")

    def portrait(self, request: Request) -> Response:
        """A sample and its partner for the player, with its neighbours in the gallery's order."""
        catalog, indices, flagged = self._selection(request)
        key, keys = request.path_params["key"], catalog.column("key")
        if key not in self.datasets[0] or key not in keys:
            raise HTTPException(404, f"This dataset has no sample {key}.")
        index = keys.index(key)
        samples = [self._describe(0, key)]
        if catalog.other:
            partner = _partner(catalog, index)
            absent = {"error": f"{self.names[1]} has no painting of this portrait."}
            samples.append(self._describe(1, partner["key"]) if partner else absent)
        position = next(iter(np.flatnonzero(indices == index).tolist()), None)
        place = position is not None and {
            "position": position + 1,
            "total": len(indices),
            "previous": keys[indices[position - 1]] if position else None,
            "next": keys[indices[position + 1]] if position + 1 < len(indices) else None,
        }
        name = catalog.row(index)["name"]
        return JSONResponse({"name": name, "samples": samples, "flagged": key in flagged, "place": place})

    def _describe(self, side: int, key: str) -> dict[str, Any]:
        dataset = self.datasets[side]
        try:
            sample = describe_sample(
                dataset, dataset[key], lambda member: f"api/members/{side}/{key}/{member}"
            )
        except DamagedError as error:
            return {"error": f"{error}."}
        return sample | {"dataset": self.names[side]}

    def _sample(self, request: Request, allowed: Collection[str]) -> tuple[Dataset, Sample, str]:
        side, key, name = (request.path_params[part] for part in ("side", "key", "name"))
        if side >= len(self.datasets) or key not in self.datasets[side] or name not in allowed:
            raise HTTPException(404, "There is no such sample or member.")
        return self.datasets[side], self.datasets[side][key], name

    def member(self, request: Request) -> Response:
        _, sample, name = self._sample(request, PLAYER_MEMBERS)
        if name not in sample.members:
            raise HTTPException(404, "There is no such sample or member.")
        return Response(sample.read(name), media_type="image/png")

    def thumbnail(self, request: Request) -> Response:
        _, sample, name = self._sample(request, ("target", "final"))
        return Response(thumbnail(sample, f"{name}.png"), media_type="image/jpeg")

    def export(self, request: Request) -> Response:
        dataset, sample, name = self._sample(request, list(FORMATS))
        data = encode(dataset, sample, name, ExportOptions())
        return _download(data, f"{sample.key}.{name}", "application/octet-stream")

    def flag(self, request: Request) -> Response:
        if (key := request.path_params["key"]) not in self.datasets[0]:
            raise HTTPException(404, f"This dataset has no sample {key}.")
        try:
            self.flags.set(key, request.method == "PUT")
        except OSError as error:
            advice = "Start the inspector with --flags FILE to keep the list elsewhere."
            raise HTTPException(
                507, f"Cannot write {self.flags.location}: {error.strerror}. {advice}"
            ) from error
        return JSONResponse({"flagged": request.method == "PUT"})

    def flag_list(self, request: Request) -> Response:
        self.flags.keys()  # only ever serve an exclusion list
        return _download(self.flags.read(), "flagged.txt", "text/plain")


def _partner(catalog: Catalog, index: int) -> dict[str, Any] | None:
    partner = int(catalog.partners[index])
    return catalog.other.row(partner) if catalog.other and partner >= 0 else None


def _download(data: bytes, name: str, media_type: str) -> Response:
    return Response(
        data, media_type=media_type, headers={"Content-Disposition": f'attachment; filename="{name}"'}
    )


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    return JSONResponse({"error": str(error)}, 400 if isinstance(error, UsageError) else 422)


def create_app(locations: Sequence[str], flags: str | None = None) -> Starlette:
    viewer = Viewer(locations, flags)
    return Starlette(
        routes=[
            Route("/", viewer.page),
            Route("/api/overview", viewer.overview),
            Route("/api/inputs", viewer.inputs),
            Route("/api/inputs.csv", viewer.inputs_csv),
            Route("/api/portraits/{key}", viewer.portrait),
            Route("/api/members/{side:int}/{key}/{name}", viewer.member),
            Route("/api/thumbnails/{side:int}/{key}/{name}", viewer.thumbnail),
            Route("/api/exports/{side:int}/{key}/{name}", viewer.export),
            Route("/api/flags", viewer.flag_list),
            Route("/api/flags/{key}", viewer.flag, methods=["PUT", "DELETE"]),
            Mount("/static", StaticFiles(directory=STATIC)),
        ],
        middleware=[Middleware(OwnPagesOnly)],
        exception_handlers=dict.fromkeys([HTTPException, UsageError, DamagedError, OSError], _explain),
    )


def listen(port: int | None) -> socket.socket:
    """A loopback socket on `port`; by default on the usual port or, if that is taken, on any."""
    try:
        return socket.create_server(("127.0.0.1", DEFAULT_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        taken = isinstance(error, OSError) and error.errno == errno.EADDRINUSE
        if taken and port is None:
            return listen(0)
        raise UsageError(f"cannot listen on port {port}: {'it is in use' if taken else error}") from error


def create_server(app: Starlette) -> uvicorn.Server:
    config = uvicorn.Config(app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=2)
    return uvicorn.Server(config)
