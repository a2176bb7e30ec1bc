"""Stored JSON: what carries a `format_version`, and caches, which need none."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import ValidationError
from pydantic_core import from_json

from crackline.errors import UsageError, explain
from crackline.results import Frozen
from crackline.store.format_1 import Json

FORMAT_VERSION: Literal[2] = 2


class Versioned(Frozen):
    format_version: Literal[2] = FORMAT_VERSION


class DamagedError(UsageError):
    """A file of a result folder cannot be understood."""


Stored = TypeVar("Stored", bound=Frozen)


def read_cache(file: Path, model: type[Stored]) -> Stored | None:
    """None if it is missing or damaged."""
    try:
        return model.model_validate_json(file.read_bytes())
    except (OSError, ValidationError):
        return None


def read_versioned(file: Path, model: type[Stored], upgrade: Callable[[Json], None] = lambda _: None) -> Stored:
    """`upgrade` changes what format 1 stored into what `model` takes.

    Raises OSError, DamagedError, or UsageError for a file of a later format.
    """
    content = file.read_bytes()
    try:
        stored = from_json(content)
        version = stored.get("format_version", 1)  # format 1's records did not say
        if version == 1:
            upgrade(stored)
            stored["format_version"] = FORMAT_VERSION
        if version <= FORMAT_VERSION:
            return model.model_validate(stored)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else repr(error)
        raise DamagedError(f"{file} is damaged, or is not Crackline's: {cause}. Restore it or move it away") from error
    raise UsageError(f"{file} has format version {version}, from a newer Crackline. Upgrade to open it")
