import http.client
import json
import os
import re
import signal
import subprocess
import sys
from functools import partial
from urllib.parse import quote, urlsplit

import pytest
from jobs import AWKWARD, WALL, WIDE, stale

import crackline
from crackline.io.names import portable
from crackline.report.refresh import refreshed
from crackline.review.session import Request, Session
from crackline.store.folder import ResultFolder


def ask(url, path, body=None, **headers):
    address = urlsplit(url)
    own = {"Host": address.netloc} | ({"Origin": url[:-1], "Content-Type": "application/json"} if body else {})
    sent = {
        name: value for name, value in (own | {k.replace("_", "-"): v for k, v in headers.items()}).items() if value
    }
    connection = http.client.HTTPConnection(address.hostname, address.port, timeout=60)
    try:
        connection.request("POST" if body else "GET", path, body and json.dumps(body), sent)
        reply = connection.getresponse()
        return reply.status, reply.read()
    finally:
        connection.close()


def request(url, action="reject", **fields):
    revision = json.loads(ask(url, f"/api/state?source={WALL}")[1])["revision"]
    return {"source": WALL, "revision": revision, "action": action, **(fields or {"crack_id": WIDE})}


@pytest.fixture
def url(job):
    with crackline.reviewing(job.out) as url:
        yield url


def test_only_its_own_page_is_answered(job, url):
    assert urlsplit(url).hostname == "127.0.0.1"
    port = urlsplit(url).port
    assert ask(url, "/", Host=f"localhost:{port}")[0] == 200
    assert (
        ask(url, "/", Host=f"elsewhere.example:{port}")[0] == ask(url, "/", Origin="http://elsewhere.example")[0] == 403
    )
    for origin in ("http://elsewhere.example", "null", f"http://127.0.0.1:{port + 1}", None):
        assert ask(url, "/api/act", request(url), Origin=origin)[0] == 403
    assert ask(url, "/api/act", request(url), Content_Type="text/plain")[0] == 415
    assert ask(url, "/api/act", request(url), Content_Length="2000000")[0] == 413
    assert not (job.out / "edits").exists()


def test_nothing_outside_the_folder_is_served(job, url):
    (job.path / "preview.jpg").write_text("private")
    assert ask(url, f"/views/{quote(portable(AWKWARD))}/preview.jpg")[0] == 200
    (job.out / "views" / WALL / "preview.jpg").unlink()
    (job.out / "views" / WALL / "preview.jpg").symlink_to(job.path / "preview.jpg")
    for path in ("/../preview.jpg", "/views/../../preview.jpg", "/views/%2e%2e/%2e%2e/preview.jpg", "/inspection.json"):
        assert ask(url, path)[0] == 404
    assert ask(url, f"/views/{WALL}/preview.jpg")[0] == 404


@pytest.mark.parametrize(
    ("action", "fields", "cause"),
    [
        ("reject", {"crack_id": 99}, "no crack 99"),
        ("gauge", {"crack_id": WIDE, "width_mm": -1}, "greater than 0"),
        ("gauge", {"crack_id": WIDE, "width_mm": float("nan")}, "finite"),
        ("scale", {"points_px": [[5, 5], [6, 5]], "distance_mm": 100}, "10 pixels apart"),
        ("scale", {"points_px": [[5, 5], [600, 5]], "distance_mm": 0}, "greater than"),
        ("draw", {"points_px": [[5, 5], [9000, 5]]}, "inside the picture"),
        ("draw", {"points_px": []}, "10 pixels apart"),
        ("exclude", {"points_px": [[5, 5], [90, 5]]}, "at least 3"),
        ("threshold", {"threshold": 77}, "less than 1"),
    ],
)
def test_a_bad_edit_is_refused_with_its_cause(job, url, action, fields, cause):
    status, body = ask(url, "/api/act", request(url, action, **fields))
    assert status == 400 and cause in json.loads(body)["error"]
    assert not (job.out / "edits").exists()


def test_a_second_window_cannot_act_on_what_it_no_longer_sees(job, url):
    first, second = request(url), request(url, "accept")
    assert [ask(url, "/api/act", body)[0] for body in (first, second)] == [200, 409]
    assert len(job.result().rejected) == 1


def test_a_moved_photo_cannot_be_drawn_on_but_can_still_be_judged(job, url):
    (job.path / "photos" / WALL).unlink()
    assert b"moved or changed" in ask(url, "/api/act", request(url, "draw", points_px=[[9, 9], [99, 9]]))[1]
    assert ask(url, "/api/act", request(url))[0] == 200


def test_an_edit_survives_a_crash_and_the_exports_are_marked_until_they_have_it(job, cli):
    crackline.export(job.out, "dxf")
    command = [sys.executable, "-m", "crackline", "review", job.out, "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as review:
        try:
            url = re.search(r"http://\S+/", review.stderr.readline())[0]
            assert ask(url, "/api/act", request(url))[0] == 200
        finally:
            review.kill()
    assert "cracks.dxf" in stale(job)
    assert cli("export", job.out)[0] == 0 and not stale(job)
    assert [row["crack_id"] for row in job.rows(source=WALL)] == ["2", "3"]


def test_an_edit_that_comes_while_the_tables_are_written_leaves_them_marked(job):
    session = Session(ResultFolder(job.out), None, lambda: None)
    with refreshed(ResultFolder(job.out)):
        session.act(Request(source=WALL, revision=session.state(WALL)["revision"], action="reject", crack_id=WIDE))
    assert "cracks.csv" in stale(job)


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_closing_the_terminal_writes_the_exports_again(job):
    crackline.export(job.out, "geojson")
    terminal, inside = os.openpty()
    command = [sys.executable, "-m", "crackline", "review", job.out, "--no-browser"]
    as_in_a_shell = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    with subprocess.Popen(command, stdin=inside, stdout=inside, stderr=inside, preexec_fn=as_in_a_shell) as review:
        try:
            os.close(inside)
            with os.fdopen(terminal) as screen:
                url = re.search(r"http://\S+/", screen.readline())[0]
                assert ask(url, "/api/act", request(url))[0] == 200
            for _ in range(2):
                review.send_signal(signal.SIGHUP)
            review.wait(120)
        finally:
            review.kill()
    assert len(json.loads((job.out / "cracks.geojson").read_bytes())["features"]) == 3 and not stale(job)
