import http.client
import json
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest

from crackline.app.running import running


@dataclass
class Client:
    """Asks as the app's page does."""

    url: str
    jobs: Path

    def send(self, path, body=None, **headers):
        address, is_file = urlsplit(self.url), isinstance(body, bytes)
        if body is not None:
            kind = "application/octet-stream" if is_file else "application/json"
            headers = {"Origin": f"http://{address.netloc}", "Content-Type": kind} | headers
        connection = http.client.HTTPConnection(address.hostname, address.port, timeout=120)
        try:
            sent = body if is_file or body is None else json.dumps(body)
            connection.request("GET" if body is None else "POST", address.path + path, sent, headers)
            reply = connection.getresponse()
            return reply.status, reply.read()
        finally:
            connection.close()

    def ask(self, path, body=None):
        status, content = self.send(path, body)
        assert status == 200, content
        return json.loads(content)

    def refusal(self, path, body=None, **headers):
        status, content = self.send(path, body, **headers)
        assert 400 <= status < 500
        return json.loads(content)["error"]

    def new(self, name="Pier 3", photos=()):
        job = f"jobs/{self.ask('new', {'name': name})}/"
        for photo, content in dict(photos).items():
            self.ask(f"{job}photo?name={quote(photo)}", content)
        return job

    def open(self, folder):
        return f"jobs/{self.ask('open', {'path': str(folder)})}/"

    def wait(self, job, until=lambda work: False):
        while (work := self.ask(job + "work"))["status"] == "running" and not until(work):
            time.sleep(0.02)
        return work

    def sources(self, job):
        return [photo["source"] for photo in self.ask(job + "state")["photos"]]


@pytest.fixture
def client_at(tmp_path, monkeypatch):
    monkeypatch.setenv("CRACKLINE_CONFIG", str(tmp_path / "config"))
    return lambda url: Client(url, tmp_path / "jobs")


@pytest.fixture
def app(tmp_path, client_at):
    with running(tmp_path / "jobs", 0, print) as (url, _):
        yield client_at(url)
