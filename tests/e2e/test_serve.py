"""The dashboard under `serve`."""

import http.client
import os
import shutil
import signal
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from browser import KINDS, browser
from harness import HEAPLOCK, ask, heaplock, heaplock_json, record_to, started, wait_until

MENU = "[aria-label=Capture]"
NOTE = "[aria-label=Note]"
MESSAGE = ".live [role=status]"


@contextmanager
def serving(page, folder, state="", *options):
    with started(HEAPLOCK, "serve", *options, folder) as server:
        page.open(f"{server.stdout.readline().strip()}#{state}")
        yield server


@contextmanager
def recording(program, capture, *options):
    with started(HEAPLOCK, "record", *options, "-o", capture,
                 program("features/server.c")) as target:
        ask(target, "keep 1")
        yield target


@pytest.fixture
def folder(program, tmp_path):
    """a.hl has 100 allocations in site_keep, and b.hl 200."""
    for name, count in (("a.hl", 100), ("b.hl", 200)):
        record_to(tmp_path / name, program("features/server.c"), stdin=f"keep {count}\n")
    return tmp_path


def await_kept(page, count):
    wait_until(lambda: page.values("Top sites by bytes", "bytes").get("site_keep") == count * 1000)


def commands(capture):
    return [(row["action"], row["name"]) for row in heaplock_json("timeline", capture)["commands"]]


def listed(folder, key):
    return {run["name"]: run[key] for run in heaplock_json("runs", "list", folder)["runs"]}


@pytest.mark.parametrize("kind", KINDS)
def test_live_controls(program, tmp_path, kind):
    capture = tmp_path / "run.hl"
    with browser(kind) as page, recording(program, capture, "--paused") as target, \
            serving(page, tmp_path):
        page.wait(".status[data-state=paused]")
        page.button("Start")
        page.wait(".status[data-state=recording]")
        page.fill("[placeholder=Name]", "load")
        page.press("Enter")
        page.await_text("mark: ", MESSAGE)
        page.fill(NOTE, "half-typ")
        ask(target, "keep 7")
        await_kept(page, 7)
        assert page.each(NOTE, "it.value") == ["half-typ"]
        page.press("Enter")
        page.await_text("Saved.", MESSAGE)
        for name in ("Snapshot", "Trim", "Stop"):
            page.button(name)
            page.await_text(f"{name.lower()}: ", MESSAGE)
        page.button("Pin")
        page.wait("[data-key=Pin]:text-is('Unpin')")
        assert commands(capture) == [
            ("start", ""), ("mark", "load"), ("snapshot", "load"), ("trim", ""), ("stop", "")]
    assert listed(tmp_path, "pinned")["run.hl"] and listed(tmp_path, "note")["run.hl"] == "half-typ"


def test_download_and_source(page, folder):
    with serving(page, folder, "capture=a.hl&view=stacks&function=site_keep"):
        page.await_text("malloc(1000)", ".details")
        assert page.download("a.button") == "a.hlp"


def test_controls_act_on_the_chosen_capture_while_it_loads(page, program, tmp_path):
    with recording(program, tmp_path / "a.hl"), recording(program, tmp_path / "b.hl"), \
            serving(page, tmp_path, "capture=a.hl"):
        await_kept(page, 1)
        page.holdData()
        page.choose(MENU, "b.hl")
        assert "Loading b.hl" in page.text("main") and not page.headlines()
        page.button("Stop")
        page.await_text("stop: ", MESSAGE)
        page.button("Pin")
        page.await_text("Saved.", MESSAGE)
        page.letGo()
        assert (commands(tmp_path / "a.hl"), commands(tmp_path / "b.hl")) == ([], [("stop", "")])
    assert listed(tmp_path, "pinned") == {"a.hl": False, "b.hl": True}


def test_captures_that_change_under_the_page(page, program, folder):
    with serving(page, folder, "capture=a.hl&baseline=b.hl"):
        await_kept(page, 100)
        shutil.rmtree(folder / "b.hl")
        page.await_text("The baseline b.hl is not in this folder", MESSAGE)
        record_to(folder / "a.hl", program("features/server.c"), stdin="keep 101\n",
                  options=["--force"])
        await_kept(page, 101)
        record_to(folder / "c.hl", "true")
        shutil.rmtree(folder / "a.hl")
        page.await_text("a.hl is not in this folder", "main")
        assert page.state()["capture"] == "a.hl" and not page.headlines()


def test_the_commands_baseline_is_deleted(page, folder):
    with serving(page, folder, "capture=b.hl", "--baseline", folder / "b.hl"):
        await_kept(page, 200)
        shutil.rmtree(folder / "b.hl")
        page.choose(MENU, "a.hl")
        await_kept(page, 100)
        assert "The baseline cannot be read" in page.text(MESSAGE)


def test_a_new_capture_of_the_same_size_is_reloaded(page, folder):
    with serving(page, folder, "capture=a.hl"):
        await_kept(page, 100)
        for path in (folder / "a.hl").iterdir():
            os.utime(path)
        page.awaitAnswer("/data")


def test_an_unreadable_capture_shows_no_other(page, folder):
    heaplock("pack", folder / "b.hl", "-o", folder / "newer.hlp")
    with open(folder / "newer.hlp", "r+b") as packed:
        packed.seek(8)
        packed.write(b"\x7f")  # the format's version
    with serving(page, folder, "capture=a.hl"):
        await_kept(page, 100)
        page.choose(MENU, "newer.hlp")
        page.await_text("format", "main")
        page.await_text("newer.hlp (unreadable", MENU)
        assert "site_keep" not in page.text("main")


def test_a_note_stays_with_its_capture(page, folder):
    with serving(page, folder, "capture=a.hl"):
        await_kept(page, 100)
        page.choose(MENU, "b.hl")
        page.fill(NOTE, "for b")
        page.evaluate("history.back()")
        await_kept(page, 100)
        assert page.each(NOTE, "it.value") == [""]
        page.evaluate("history.forward()")
        await_kept(page, 200)
        page.refuse("/annotate")
        page.button("Save note")
        page.await_text("refused", MESSAGE)
        page.awaitAnswer("/runs")
        assert page.each(NOTE, "it.value") == ["for b"]
        page.choose(MENU, "a.hl")
        assert not page.text(MESSAGE)
    assert listed(folder, "note") == {"a.hl": None, "b.hl": None}


@pytest.mark.unsanitized
def test_messages_clear_and_a_stopped_server_is_named(page, program, tmp_path):
    with recording(program, tmp_path / "a.hl"), serving(page, tmp_path) as server:
        page.button("Pin")
        page.await_text("Saved.", MESSAGE)
        wait_until(lambda: not page.text(MESSAGE))
        server.send_signal(signal.SIGINT)
        page.await_text("The server does not answer", MESSAGE)
        assert page.text(".status") == "not updated" and "TypeError" not in page.text()


def test_the_menu_marks_trouble_and_keeps_its_order(page, program, folder):
    record_to(folder / "shot.hl", "sh", "-c", "kill -9 $$", status=128 + 9)
    record_to(folder / "full.hl", program("answers/maze.c"), options=["--max-size", "4KiB"])
    [trace] = (folder / "b.hl").glob("[0-9]*.hlt")
    os.truncate(trace, trace.stat().st_size // 2)
    with serving(page, folder):
        for label in ("shot.hl (killed", "full.hl (size limit", "b.hl (damaged"):
            page.await_text(label, MENU)
        order = page.each(MENU, "[...it.options].map(({ value }) => value)")[0]
        for path in (folder / order[-1]).iterdir():
            os.utime(path)
        record_to(folder / "new.hl", "true")
        page.await_text("new.hl", MENU)
        assert page.each(MENU, "[...it.options].map(({ value }) => value)") == [["new.hl", *order]]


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
