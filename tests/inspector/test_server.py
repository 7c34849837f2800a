import http.client
import json
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from impasto.cli.main import main
from impasto.inspector.server import listen


def ask(url, path, method="GET", **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request(
        method, path, headers={name.replace("_", "-"): value for name, value in headers.items()}
    )
    response = connection.getresponse()
    answer = response.status, response.read()
    connection.close()
    return answer


def test_only_members_of_the_dataset_are_served(serve, folder):
    (folder.parent / "private.txt").write_text("private")
    url = serve(folder)
    assert ask(url, "/api/members/0/hopper/target.png")[1].startswith(b"\x89PNG")
    for path in (
        "/dataset.json",
        "/static/../server.py",
        "/static/%2e%2e/server.py",
        "/api/members/0/../private.txt",
        "/api/members/0/hopper/..%2fprivate.txt",
        "/api/members/1/hopper/target.png",
        "/api/members/0/landscape/target.png",
    ):
        assert ask(url, path)[0] == 404, path


def test_a_tip_that_is_a_link_to_another_file_is_not_served(serve, folder):
    (folder / "tip.png").unlink()
    (folder / "tip.png").symlink_to(folder / "README.md")
    [described] = json.loads(ask(serve(folder), "/api/portraits/hopper")[1])["samples"]
    assert described == {"error": "tip.png is not a sound PNG file."}


def test_other_sites_are_refused_and_tunnels_are_not(serve, folder):
    url = serve(folder)
    assert ask(url, "/api/inputs", Host="localhost:9000", Origin="http://localhost:9000")[0] == 200
    for headers in (
        {"Host": "localhost.example.org"},
        {"Origin": "https://example.org"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "same-site"},
        {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "document"},
    ):
        assert ask(url, "/api/inputs", **headers)[0] == 403, headers
        assert ask(url, "/api/flags/hopper", "PUT", **headers)[0] == 403, headers
    assert not (folder / "flagged.txt").exists()


def test_flags_kept_elsewhere(serve, folder, tmp_path):
    url = serve(folder, flags=str(tmp_path / "mine/list.txt"))
    assert ask(url, "/api/flags/landscape", "PUT")[0] == 404
    assert ask(url, "/api/flags/hopper", "PUT")[0] == 200
    assert (tmp_path / "mine/list.txt").read_text().splitlines()[1:] == ["hopper"]
    assert not (folder / "flagged.txt").exists()


def test_a_file_that_is_no_list_is_not_taken_for_the_flags(folder, capsys):
    assert main(["inspect", str(folder), "--flags", str(folder / "dataset.json")]) == 2
    assert "is not a sample's key" in capsys.readouterr().err


def test_the_page_downloads_exports(serve, folder):
    status, body = ask(serve(folder), "/api/exports/0/collins/json")
    assert status == 200 and len(json.loads(body)["strokes"]) == 25


def test_the_command_serves_on_loopback_until_ctrl_c(folder):
    command = [sys.executable, "-m", "impasto.cli.main", "inspect", folder, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[2]
            assert url.startswith("http://127.0.0.1:")
            assert json.loads(ask(url, "/api/overview")[1])["counts"]["ok"] == 3
            server.send_signal(signal.SIGINT)
            assert (server.wait(30), server.stderr.read()) == (0, "")
        finally:
            server.kill()


@pytest.mark.parametrize("port", ["taken", "70000"])
def test_a_port_that_cannot_be_had(folder, capsys, port):
    with listen(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"
        port = port.replace("taken", str(listener.getsockname()[1]))
        assert main(["inspect", str(folder), "--port", port]) == 2
    assert f"cannot listen on port {port}" in capsys.readouterr().err
