"""The folder that a trainer writes into. Nothing here needs torch."""

import re
from pathlib import Path

from jinja2 import Environment, PackageLoader

from crackline.errors import UsageError
from crackline.io.atomic import HALF_WRITTEN, write_atomic
from crackline.models.card import CARD_FILE, Card


def refuse_used_folder(out: Path) -> None:
    if out.exists() and (out.is_file() or not all(HALF_WRITTEN.fullmatch(file.name) for file in out.iterdir())):
        raise UsageError(f"{out} is not empty. Choose a new folder")


def write_card(card: Card, folder: Path, package: str) -> None:
    """MODEL_CARD.md, from the package's model_card.md.jinja. Then card.json, which makes the folder a model."""
    templates = Environment(
        loader=PackageLoader(package, "."), trim_blocks=True, keep_trailing_newline=True, finalize=_as_plain_text
    )
    write_atomic(folder / "MODEL_CARD.md", templates.get_template("model_card.md.jinja").render(card=card))
    write_atomic(folder / CARD_FILE, card.model_dump_json(indent=1) + "\n")


def _as_plain_text(value: object) -> str:
    """A user's name or credit must not become markup, or break a table."""
    return re.sub(r"[\\<|\[*`]", r"\\\g<0>", " ".join(str(value).split()))
