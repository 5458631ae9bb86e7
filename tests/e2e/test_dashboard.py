"""The dashboard in headless Chromium. browse.js drives it and prints what it saw."""

import http.client
import json
import shutil
from urllib.parse import urlsplit

import pytest

from harness import HEAPLOCK, ROOT, heaplock, heaplock_json, report, run, started

CHROMIUM = shutil.which("chromium")
needs_browser = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")


def browse(scenario, address):
    seen = json.loads(run("node", ROOT / "tests/e2e/browse.js", CHROMIUM, scenario, address).stdout)
    assert seen["errors"] == []
    return seen


@needs_browser
def test_every_view(program, record, tmp_path):
    store, blame, api = (program(name) for name in
                         ("answers/store.c", "answers/blame.c", "features/api.c"))
    capture = record("sh", "-c", f"{store}; {blame}; {api} segments # </script><img src=x>")
    heaplock("export", "-o", tmp_path / "page.html", "--baseline", record(store), capture)
    seen = browse("views", (tmp_path / "page.html").as_uri())
    totals = report(capture)["totals"]
    assert seen["headlines"] == {key: totals[key] for key in seen["headlines"]}
    in_range = report(capture, "--from", f"{seen['from']}ns", "--to", f"{seen['to']}ns")["totals"]
    for key in ("allocs", "acquisitions", "wait_ns", "wait_p95_ns"):
        assert seen["ranged"][key] == in_range[key]
    assert seen["callers"] == ["tag_stream", "frame_pipeline", "workflow"]
    assert seen["focusedAllocs"] == 1000 and seen["zoomed"]
    assert seen["pair"] == ["victim", "slow_holder"]
    assert "site_allocate" in seen["changed"]
    assert "</script><img src=x>" in seen["info"] and seen["images"] == 0
    assert seen["theme"] == "dark"


@needs_browser
def test_sites_under_a_filter_are_the_analyzers(program, record, tmp_path):
    """Below an --alloc-fn, even the user's own code is no site."""
    capture, page = record(program("answers/store.c")), tmp_path / "page.html"
    heaplock("export", "-o", page, "--alloc-fn", "store_update", capture)
    seen = browse("sites", f"{page.as_uri()}#from=0&to=1e15")
    assert seen["sites"][:4] == ["render", "tag_stream", "frame_pipeline", "workflow"]


@needs_browser
def test_a_lock_that_is_seen_only_in_waits(program, record, tmp_path):
    capture = record(program("waits/kinds.cpp", "-std=c++20"), "semaphore")
    heaplock("export", "-o", tmp_path / "page.html", capture)
    name, p95, held = browse("locks", f"{(tmp_path / 'page.html').as_uri()}#view=locks")["first"]
    assert (name, p95[0], held) == ("turnstile", "≤", "—")


@needs_browser
def test_rss_in_parts(program, record, tmp_path):
    capture = record(program("memory/parts.c"), cwd=tmp_path)
    heaplock("export", "-o", tmp_path / "page.html", capture)
    seen = browse("memory", (tmp_path / "page.html").as_uri())
    assert [entry.split()[0] for entry in seen["legend"]] == [
        "allocator", "mappings", "files", "other"]
    assert "mappings 44.0 MiB" in seen["account"]
    assert seen["sites"] == ["site_private", "site_shared", "site_file"]


@needs_browser
def test_live_controls(program, tmp_path):
    capture = tmp_path / "run.hl"
    with (started(HEAPLOCK, "record", "--paused", "-o", capture,
                  program("features/server.c")) as target):
        print("keep 1", file=target.stdin, flush=True)
        target.stdout.readline()
        with started(HEAPLOCK, "serve", tmp_path) as server:
            seen = browse("live", server.stdout.readline().strip())
        commands = heaplock_json("timeline", capture)["commands"]
    assert [(command["action"], command["name"]) for command in commands] == [
        ("start", ""), ("mark", "load"), ("snapshot", "load"), ("trim", ""), ("stop", "")]
    assert seen["typed"] == "half-typ" and seen["download"] == "run.hlp"
    [listed] = heaplock_json("runs", "list", tmp_path)["runs"]
    assert listed["pinned"] and listed["note"] == "half-typ"


def test_server_refuses_strangers(program, record):
    capture = record(program("answers/store.c"))
    with started(HEAPLOCK, "serve", capture.parent) as server:
        address = urlsplit(server.stdout.readline().strip())

        def status(path, method="GET", token=address.query, **headers):
            connection = http.client.HTTPConnection(address.hostname, address.port)
            connection.request(method, f"{path}&{token}", headers=headers)
            return connection.getresponse().status

        assert address.hostname == "127.0.0.1"
        assert status("/data?capture=run.hl") == 200
        assert status("/data?capture=run.hl", token="token=0") == 403
        assert status("/data?capture=run.hl", Host="elsewhere.example") == 403
        assert status("/annotate?capture=run.hl&pinned=true") == 405
        assert status(f"/download?capture=../{capture.parent.name}/run.hl") == 404
