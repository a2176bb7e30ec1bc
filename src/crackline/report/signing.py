"""Changing what a job's PDF says of its firm and its authors."""

from collections.abc import Mapping
from typing import Any

from crackline.io.atomic import write_atomic
from crackline.report.stale import editing, mark_all_stale
from crackline.store.folder import ResultFolder
from crackline.store.signing import SIGNING_FILE, read_signing, stored_signing


def sign(folder: ResultFolder, changes: Mapping[str, Any]) -> None:
    """Store the changes with the job, and the user's firm too if the job has none."""
    folder.read_index()
    with editing(folder):
        if (signing := read_signing(folder).updated(changes)) != stored_signing(folder):
            mark_all_stale(folder)
            write_atomic(folder.path / SIGNING_FILE, signing.model_dump_json(indent=1))
