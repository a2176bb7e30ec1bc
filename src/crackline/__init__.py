"""Find and measure cracks in concrete and tunnel linings."""

from importlib import import_module
from typing import TYPE_CHECKING

from crackline.errors import CracklineError, InputError, UsageError
from crackline.options import ExportOptions, InspectOptions, ReportOptions

if TYPE_CHECKING:
    from crackline.api import (
        Inspection,
        compare,
        export,
        inspect,
        inspect_into,
        load,
        load_signing,
        overrule,
        reviewing,
        save_signing,
    )
    from crackline.grade.assessed import AssessedArea, AssessedCrack, AssessedInput
    from crackline.results import Branch, Crack, InputResult

__all__ = [
    "AssessedArea",
    "AssessedCrack",
    "AssessedInput",
    "Branch",
    "Crack",
    "CracklineError",
    "ExportOptions",
    "InputError",
    "InputResult",
    "InspectOptions",
    "Inspection",
    "ReportOptions",
    "UsageError",
    "compare",
    "export",
    "inspect",
    "inspect_into",
    "load",
    "load_signing",
    "overrule",
    "reviewing",
    "save_signing",
]


def __getattr__(name: str) -> object:
    """Imported on first use, so that `crackline --help` does not wait for OpenCV and SciPy."""
    if name not in __all__:
        raise AttributeError(f"module 'crackline' has no attribute {name!r}")
    results = import_module("crackline.results")
    return getattr(results if hasattr(results, name) else import_module("crackline.api"), name)


def __dir__() -> list[str]:
    return __all__
