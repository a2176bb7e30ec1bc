"""Who issues a job's PDF, and what they say in it. The firm is also kept for the user's next job."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import ConfigDict
from typer import get_app_dir

from crackline.errors import UsageError
from crackline.io.atomic import write_atomic
from crackline.io.logo import MOST_BYTES, logo_png
from crackline.options import FirmOptions, Paper, SigningOptions, declarations
from crackline.store.folder import ResultFolder
from crackline.store.versioned import Versioned, read_versioned

SIGNING_FILE, FIRM_FILE = "signing.json", "firm.json"
NO_LOGO = "none"


class Firm(Versioned):
    """The fields are `FirmOptions`. The logo is held whole, so a job's PDF is the same on any computer."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    firm: str = ""
    firm_details: str = ""
    logo: bytes = b""
    """A PNG."""
    paper: Paper | None = None

    def updated(self, given: Mapping[str, Any]) -> Self:
        return self.model_copy(update={name: given[name] for name in given.keys() & type(self).model_fields.keys()})

    @property
    def has_firm(self) -> bool:
        return bool(self.firm or self.firm_details or self.logo)


class Signing(Firm):
    """The fields are `SigningOptions`."""

    reference: str = ""
    revision: str = ""
    issued: str = ""
    prepared_by: str = ""
    checked_by: str = ""
    summary: str = ""
    recommendations: str = ""


def user_folder() -> Path:
    """Where this user's own settings are kept."""
    return Path(os.environ.get("CRACKLINE_CONFIG") or get_app_dir("crackline"))


def stored_signing(folder: ResultFolder) -> Signing:
    """What the job itself holds."""
    file = folder.path / SIGNING_FILE
    return read_versioned(file, Signing) if file.exists() else Signing()


def read_signing(folder: ResultFolder | None) -> Signing:
    """What the job's next PDF will say: a job that has no firm yet takes the user's. Without a job, a new one's."""
    own = stored_signing(folder) if folder else Signing()
    if own.has_firm:
        return own
    kept = _kept_firm()
    return own.updated(dict(kept) | {"paper": own.paper or kept.paper})


def changes_in(options: SigningOptions) -> dict[str, Any]:
    """Those of checked options that are given, with the logo read. Raises UsageError for one that is no logo."""
    given = {name: value for name in declarations(SigningOptions) if (value := options.get(name)) is not None}
    return given | {"logo": _logo(logo)} if (logo := options.get("logo")) is not None else given


def keep_firm(changes: Mapping[str, Any]) -> None:
    if changes.keys() & declarations(FirmOptions).keys():
        write_atomic(user_folder() / FIRM_FILE, _kept_firm().updated(changes).model_dump_json(indent=1))


def _kept_firm() -> Firm:
    file = user_folder() / FIRM_FILE
    return read_versioned(file, Firm) if file.exists() else Firm()


def _logo(given: str | os.PathLike[str] | bytes) -> bytes:
    if given in (NO_LOGO, ""):
        return b""
    name = "the logo" if isinstance(given, bytes) else f"the logo {os.fspath(given)}"
    try:
        if isinstance(given, bytes):
            return logo_png(given)
        if not Path(given).is_file():
            raise ValueError("there is no such file")
        with Path(given).open("rb") as file:
            return logo_png(file.read(MOST_BYTES + 1))
    except (OSError, ValueError) as error:
        raise UsageError(f"{name} cannot be used: {getattr(error, 'strerror', None) or error}") from error
