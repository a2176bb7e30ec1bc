"""An icon on the desktop that starts the app."""

import re
import shlex
import shutil
import sys
from pathlib import Path

from platformdirs import user_desktop_path

from crackline.io.atomic import write_atomic, writing

_ICON = Path(__file__).with_name("assets") / "icon.svg"


def launcher_for(platform: str, command: list[str]) -> tuple[str, str]:
    """Its file's name and its text."""
    if platform == "win32":
        python = Path(command[0])
        windowless = shutil.which("pythonw", path=python.parent) or str(python)
        quoted = " ".join(f'"{word}"'.replace("%", "%%") for word in (windowless, *command[1:]))
        return "Crackline.cmd", f'@chcp 65001 >nul\r\n@start "" {quoted}\r\n'
    if platform == "darwin":
        return "Crackline.command", f"#!/bin/sh\nexec {shlex.join(command)}\n"
    # https://specifications.freedesktop.org/desktop-entry-spec/latest/exec-variables.html
    words = (re.sub(r'["`$\\]', r"\\\g<0>", word).replace("\\", "\\\\").replace("%", "%%") for word in command)
    line = " ".join(f'"{word}"' for word in words)
    return "Crackline.desktop", f"[Desktop Entry]\nType=Application\nName=Crackline\nExec={line}\nIcon={_ICON}\n"


def write_launcher(jobs: Path) -> Path:
    name, text = launcher_for(sys.platform, [sys.executable, "-m", "crackline", "app", "--jobs", str(jobs)])
    write_atomic(file := user_desktop_path() / name, text)
    with writing(file):
        file.chmod(0o755)
    return file
