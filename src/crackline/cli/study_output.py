"""A study's page, written and also shown in the terminal."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from crackline.cli.console import say, show_table
from crackline.errors import UsageError

if TYPE_CHECKING:
    from crackline.papers.page import Page


def _html_file(out: Path) -> Path:
    if out.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{out}: the page's name must end in .html")
    return out


PageFile = Annotated[Path, Option(help="The page to write.", callback=_html_file)]


def publish(page: "Page", out: Path, already_shown: int = 0) -> None:
    page.write(out)
    for table in page.tables[already_shown:]:
        say(table.title, "bold")
        show_table(table.columns, table.text_rows)
    say(f"Wrote {out}")
