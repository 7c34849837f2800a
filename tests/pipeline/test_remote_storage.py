"""What fsspec and s3fs really do: stale listings, ignored ranges, swallowed errors, and no forks."""

import multiprocessing
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from fsspec.implementations.memory import MemoryFileSystem

from impasto.errors import UsageError
from impasto.pipeline.inputs import InputFinder
from impasto.pipeline.outcomes import Failed
from impasto.pipeline.reading import open_input
from impasto.shards import Store, open_dataset


def contents(name):
    return [open_input(item).read() for item in InputFinder().find([name])]


@pytest.fixture
def site(tmp_path):
    """Python's own server, which ignores ranges."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_web_server_without_ranges_and_an_address_with_two_colons(site, tmp_path):
    with tarfile.open(tmp_path / "all.tar", "w") as tar:
        for name, data in {"oai::1.png": b"one", "empty.png": b"", "c.png": b"three"}.items():
            (tmp_path / name).write_bytes(data)
            tar.add(tmp_path / name, name)
    assert contents(f"{site}/all.tar") == [b"one", b"", b"three"]
    assert contents(f"{site}/oai::1.png") == [b"one"]


@pytest.mark.parametrize(("statuses", "requests"), [([429, 503], 3), ([503] * 9, 4), ([403], 1)])
def test_a_busy_web_server_is_asked_again(statuses, requests, site, tmp_path, monkeypatch):
    (tmp_path / "a.png").write_bytes(b"one")
    asked, serve = [], SimpleHTTPRequestHandler.do_GET

    def answer(handler):
        asked.append(handler.path)
        return handler.send_error(statuses[len(asked) - 1]) if len(asked) <= len(statuses) else serve(handler)

    monkeypatch.setattr(SimpleHTTPRequestHandler, "do_GET", answer)
    monkeypatch.setattr("impasto.pipeline.locations._PAUSES", (0, 0, 0))
    if requests > len(statuses):
        assert contents(f"{site}/a.png") == [b"one"]
    else:
        with pytest.raises(Failed, match=str(statuses[0])):
            contents(f"{site}/a.png")
    assert len(asked) == requests


def test_s3_files_that_came_after_a_listing_are_seen(s3):
    s3.mkdir("late")
    s3.pipe_file("late/in/a.png", b"a")
    store = Store("s3://late/in")
    assert store.names() == ["a.png"]
    s3.pipe_file("late/in/b.png", b"b")
    assert store.read("b.png") == b"b" and store.read("b.png", 0, 0) == b""
    assert contents("s3://late/in") == [b"a", b"b"]
    s3.pipe_file("late/in/c.png", b"c")
    assert contents("s3://late/in/c.png") == [b"c"]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_loader_process_reads_on(site, tmp_path):
    (tmp_path / "a").write_bytes(b"abc")
    store, context = Store(site), multiprocessing.get_context("fork")
    assert store.read("a") == b"abc"
    read = context.Array("c", 2)
    child = context.Process(target=lambda: setattr(read, "raw", store.read("a", 1, 2)), daemon=True)
    child.start()
    child.join(30)
    assert read.raw == b"bc"


def test_a_lost_connection_is_not_a_missing_file(monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("connection\nlost")

    for method in ("info", "cat_file"):
        monkeypatch.setattr(MemoryFileSystem, method, fail)
    with pytest.raises(RuntimeError):
        Store("memory://out").exists("README.md")
    with pytest.raises(UsageError, match="cannot open memory://out: connection lost"):
        open_dataset("memory://out")
