import contextlib
import shutil
import threading

import pytest
from playwright.sync_api import sync_playwright

from impasto.inspector.server import create_app, create_server, listen

from ..shards.builder import add_shard, sample, unpainted

MARKUP = "<img src=x onerror=\"document.title='ran'\"></script>"


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("datasets") / "first"
    train = [
        sample("hopper", metadata={"artist": "James Davis", "year": "1984"}),
        sample("collins", picture="astronaut", size=(72, 96), strokes=25, metadata={"year": "999"}),
        unpainted("landscape", "skipped", "no face"),
        unpainted("cut", "failed", f"unreadable: {MARKUP}"),
    ]
    add_shard(folder, train)
    odd = {
        "source": f"/images/Été {MARKUP.replace('/', '')}.jpg",
        "metadata": {"artist": "=1+1", MARKUP: MARKUP},
    }
    return add_shard(folder, [sample("odd", split="test", face=False, strokes=10, **odd)], split="test")


@pytest.fixture
def folder(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "first")


@pytest.fixture
def serve():
    """serve(folder, ...) starts an inspector, and gives its address."""
    with contextlib.ExitStack() as stack:

        def start(*folders, flags=None):
            server = create_server(create_app([str(folder) for folder in folders], flags))
            listener = stack.enter_context(listen(0))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return f"http://127.0.0.1:{listener.getsockname()[1]}/"

        yield start


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("no chromium on PATH")
    # No name resolves, so the browser's own background requests stay on this machine.
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", offline])


@pytest.fixture
def page(browser):
    """A page on which a script error, a refused resource or a request to another machine fails the test."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    page, faults = context.new_page(), []
    local = ("http://127.0.0.1:", "http://localhost:", "data:", "file:")
    page.on("pageerror", faults.append)
    page.on(
        "console", lambda message: "Content Security Policy" in message.text and faults.append(message.text)
    )
    page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    yield page
    title = page.title()
    context.close()
    assert not faults and title != "ran"
