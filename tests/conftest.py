import os
from pathlib import Path

import pytest
from hypothesis import settings

from crackline.cli import main

pytest_plugins = ["jobs", "pages", "patches"]

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _unskipped_under_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _unskipped_under_ci((yield))


def _unskipped_under_ci(report):
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"Nothing may be skipped under CI. {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def data():
    """The public data sets, laid out as docs/data.md says."""
    if "CRACKLINE_DATA" not in os.environ:
        pytest.skip("CRACKLINE_DATA is not set")
    return Path(os.environ["CRACKLINE_DATA"])


@pytest.fixture(scope="session", autouse=True)
def _not_the_users_settings(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CRACKLINE_CONFIG", str(tmp_path_factory.mktemp("config")))
        yield


@pytest.fixture
def cli(capsys):
    """Runs the command in this process. Returns its exit status and all that it printed."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return stop.value.code, printed.out + printed.err

    return run


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def dark_finder(monkeypatch):
    """The command finds by darkness, so that a test of its geometry does not hang on the bundled weights."""
    from stereo_scenes import DarkFinder

    monkeypatch.setattr("crackline.find.unet.UNetFinder.find", DarkFinder.find)
