"""Run, test or pack Crackline from its checkout, on any system. Each task makes the environment that it needs."""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PROJECT = ROOT / "pyproject.toml"


def run(*command: str | Path, cwd: str | Path = ROOT) -> None:
    if status := subprocess.run(command, cwd=cwd, check=False).returncode:
        sys.exit(status)


def environment(name: str) -> Path:
    """Its folder of programs, which is `Scripts` on Windows and `bin` elsewhere."""
    programs = Path(sysconfig.get_path("scripts", "venv", {"base": str(ROOT / name)}))
    if not shutil.which("pip", path=programs):
        venv.create(ROOT / name, with_pip=True, symlinks=sys.platform != "win32")
    return programs


def pip(programs: Path, *arguments: str | Path) -> None:
    run(programs / "python", "-m", "pip", "--quiet", *arguments)


def installed(*, dev: bool) -> Path:
    """.venv, with the checkout in it. pip runs again only when pyproject.toml has changed."""
    programs = environment(".venv")
    stamps = [programs.parent / name for name in ["installed", "installed-dev"][: 1 + dev]]
    if not stamps[-1].exists() or stamps[-1].read_bytes() != PROJECT.read_bytes():
        print("Installing into .venv. The first time takes some minutes.", flush=True)
        pip(programs, "install", "--editable", ".[dev]" if dev else ".")
        for stamp in stamps:
            shutil.copyfile(PROJECT, stamp)
    return programs


def demo(*arguments: str) -> None:
    """render a wall, inspect it, and print measured beside true values"""
    run(installed(dev=False) / "crackline", "demo", *arguments, cwd=Path.cwd())


def test(*arguments: str) -> None:
    """run the tests on up to four cores; further arguments go to pytest"""
    # A thread each: torch's and NumPy's idle threads spin, on the core that the next worker needs.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    workers = "--numprocesses=logical", "--maxprocesses=4", "--dist=worksteal"
    run(installed(dev=True) / "python", "-X", "utf8", "-m", "pytest", *workers, *arguments)


def lint() -> None:
    """check style, types and layers"""
    programs = installed(dev=True)
    for program, *arguments in (["ruff", "check", "."], ["ruff", "format", "--check", "."], ["mypy"], ["lint-imports"]):
        run(programs / program, *arguments)


def wheel() -> None:
    """build the one file that installs Crackline without a checkout, in dist"""
    print(_wheel(environment(".venv"), ROOT / "dist"))


def _wheel(programs: Path, folder: Path) -> Path:
    pip(programs, "wheel", "--no-deps", "--wheel-dir", folder, ".")
    return max(folder.glob("crackline-*.whl"), key=lambda file: file.stat().st_mtime)


def floors() -> None:
    """install the wheel with the oldest libraries that it allows, and run the demo and its exports"""
    import tomllib

    oldest = [
        entry.replace(">=", "==") for entry in tomllib.loads(PROJECT.read_text("utf-8"))["project"]["dependencies"]
    ]
    programs = environment(".venv-floors")
    with tempfile.TemporaryDirectory() as elsewhere:
        pip(programs, "install", "--no-compile", *oldest)
        pip(programs, "install", "--no-compile", "--no-deps", "--force-reinstall", _wheel(programs, Path(elsewhere)))
        run(programs / "crackline", "demo", cwd=elsewhere)
        formats = [f"--to={name}" for name in ("pdf", "dxf", "xlsx", "geojson")]
        run(programs / "crackline", "export", "crackline-demo", *formats, cwd=elsewhere)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 - macOS comes with an older one
        sys.exit(f"Crackline needs Python 3.11 or later, and this is {sys.version.split()[0]}")
    parser = argparse.ArgumentParser(description=__doc__)
    choices = parser.add_subparsers(required=True, metavar="task")
    for task in (demo, test, lint, wheel, floors):
        choices.add_parser(task.__name__, help=task.__doc__, add_help=task not in (demo, test)).set_defaults(task=task)
    chosen, rest = parser.parse_known_args()
    if rest and chosen.task not in (demo, test):
        parser.error(f"{chosen.task.__name__} takes no arguments")
    chosen.task(*rest)
