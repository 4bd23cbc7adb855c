"""numaprof view and report --html as commands: who is answered, with what, and what is refused."""
import gzip
import http.client
import json
import os
import re
import socket
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from support.harness import numaprof
from support.web_harness import embedded_parts, save_page, serving
from support.web_program import write_profile, write_source

SECRET = "nobody-may-see-this"


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "other.c").write_text(SECRET)
    return write_profile(folder / "a.nprof", write_source(folder))


@pytest.fixture(scope="module")
def server(profile):
    with serving(profile) as url:
        yield urlsplit(url)


def request(server, target, method="GET", host=""):
    """Sends the target as it is. A host of None leaves the header out."""
    connection = http.client.HTTPConnection(server.hostname, server.port, timeout=60)
    connection.putrequest(method, target, skip_host=True)
    if host is not None:
        connection.putheader("Host", host or server.netloc)
    connection.endheaders()
    response = connection.getresponse()
    return response.status, response.read()


def test_server_listens_on_loopback_alone(server):
    rows = [line.split() for name in ("tcp", "tcp6") if Path("/proc/net", name).exists()
            for line in Path("/proc/net", name).read_text().splitlines()[1:]]
    listening = [row[1] for row in rows if row[3] == "0A" and row[1].endswith(f"{server.port:04X}")]
    assert listening == [f"0100007F:{server.port:04X}"]


def test_each_server_has_its_own_long_token(server, profile):
    with serving(profile) as url:
        other = urlsplit(url)
        assert re.fullmatch("token=[0-9a-f]{32}", other.query)
        assert request(other, f"/?{server.query}")[0] == 403


def test_server_gives_on_demand_the_parts_that_a_saved_page_holds(server, profile, tmp_path):
    save_page(tmp_path / "page.html", profile)
    saved = embedded_parts(tmp_path / "page.html")
    assert {"profile", "slices", "source/0", "site/3", "assembly/0"} <= set(saved)
    for name, content in saved.items():
        status, body = request(server, f"/part/{name}?{server.query}")
        assert (status, json.loads(gzip.decompress(body))) == (200, content)
    status, page = request(server, f"/?{server.query}")
    assert status == 200 and b'<script type="text/plain"' not in page


@pytest.mark.parametrize("path", ["/", "/part/profile", "/part/source/0", "/nothing"])
def test_request_without_the_token_is_refused(server, path):
    wrong = server.query[:-1] + ("0" if server.query[-1] != "0" else "1")
    for query in ("", "?token", "?token=", f"?{wrong}", f"?{server.query[:-1]}",
                  f"?{server.query}0"):
        status, body = request(server, path + query)
        assert status == 403 and b"token" in body


@pytest.mark.parametrize("host, status", [
    ("localhost:9", 200), ("LOCALHOST", 200), ("[::1]:8080", 200), (None, 403),
    ("example.invalid", 403), ("localhost.example.invalid", 403), ("notlocalhost", 403),
    ("127.0.0.1.example.invalid:80", 403), ("localhost:80@example.invalid", 403)])
def test_only_loopback_names_pass_as_host(server, host, status):
    assert request(server, f"/?{server.query}", host=host)[0] == status


def test_other_paths_are_refused(server, profile):
    other = profile.parent / "other.c"
    for path in (other, "/other.c", "/a.nprof", "/part/", "/part/source/", "/part/source/1",
                 "/part/source/-1", "/part/source/0/", "/part/source/0x0", f"/part/source/{2**64}",
                 f"/part/source/{other}", "/part/source/0/../other.c", "/part/%2e%2e/a.nprof",
                 "/part/profile/0", "/part/site/4"):
        status, body = request(server, f"{path}?{server.query}")
        assert status == 404 and SECRET.encode() not in body, path


def test_other_methods_and_huge_requests_are_refused(server):
    assert request(server, f"/?{server.query}", method="DELETE")[0] == 405
    try:
        assert request(server, f"/{'x' * 100_000}?{server.query}")[0] in (414, 431)
    except ConnectionError:
        pass  # it may hang up before it has read the rest
    assert request(server, f"/?{server.query}")[0] == 200


def test_idle_connection_holds_up_nobody(server):
    with socket.create_connection((server.hostname, server.port)) as idle:
        idle.sendall(b"GET / HT")
        assert request(server, f"/?{server.query}")[0] == 200


def test_port_in_use_and_bad_options_name_their_cause(server, profile):
    for arguments, status, cause in ((["--port", server.port], 1, "Choose another --port"),
                                     (["--port", 70000], 2, "0 to 65535"),
                                     (["--source-map", "nonsense"], 2, "OLD=NEW"),
                                     (["--baseline", profile.parent / "gone"], 1, "gone")):
        result = numaprof("view", profile, *arguments, check=False)
        assert (result.returncode, result.stdout) == (status, "") and cause in result.stderr


@pytest.mark.parametrize("make, problem", [
    (lambda path: path.symlink_to("key"), "not named like a source file"),
    (os.mkfifo, "not a regular file"),
    (lambda path: path.write_text("\n" * (5 << 20)), "limit of 4 MiB"),
    (lambda path: None, "--source-map")], ids=["link", "pipe", "huge", "missing"])
def test_what_is_no_source_stays_out_of_the_page(tmp_path, make, problem):
    (tmp_path / "key").write_text(SECRET)
    make(tmp_path / "unit.c")
    save_page(tmp_path / "page.html", write_profile(tmp_path / "a.nprof", tmp_path / "unit.c"))
    source = embedded_parts(tmp_path / "page.html")["source/0"]
    assert source["text"] is None and problem in source["problem"]


def test_sources_can_be_remapped_or_left_out(tmp_path):
    text = write_source(tmp_path / "new").read_text()
    arguments = [write_profile(tmp_path / "a.nprof", "/old/unit.c"),
                 "--source-map", f"/old={tmp_path}/new"]
    save_page(tmp_path / "page.html", *arguments)
    assert embedded_parts(tmp_path / "page.html")["source/0"]["text"] == text
    save_page(tmp_path / "page.html", *arguments, "--no-sources")
    assert embedded_parts(tmp_path / "page.html")["source/0"]["text"] is None


def test_page_never_overwrites_a_profile(profile):
    before = profile.read_bytes()
    result = numaprof("report", "--html", profile.name, cwd=profile.parent, check=False)
    assert result.returncode == 2 and "would overwrite" in result.stderr
    assert profile.read_bytes() == before


@pytest.mark.parametrize("target, cause", [("/dev/full", "No space"), ("no/a.html", "No such")])
def test_page_that_cannot_be_written_names_the_cause(profile, target, cause):
    result = numaprof("report", profile, "--html", target, cwd=profile.parent, check=False)
    assert result.returncode == 1 and f"cannot write {target}" in result.stderr
    assert cause in result.stderr
