"""Stored JSON that carries a `format_version`."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from crackline.errors import UsageError, explain

Stored = TypeVar("Stored", bound=BaseModel)


def read_versioned(file: Path, model: type[Stored], newest: int) -> Stored:
    """Raises UsageError for a file that is damaged, or of a newer version."""
    try:
        stored = json.loads(file.read_bytes())
        version = stored["format_version"]
        if version <= newest:
            return model.model_validate(stored)
    except (ValueError, KeyError, TypeError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else repr(error)
        raise UsageError(f"{file} is damaged, or is not Crackline's: {cause}. Restore it or move it away") from error
    raise UsageError(f"{file} has format version {version}, from a newer Crackline. Upgrade to open it")
