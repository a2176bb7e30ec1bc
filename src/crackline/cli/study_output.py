"""A study's page, written and also shown in the terminal."""

from pathlib import Path
from typing import TYPE_CHECKING

from crackline.cli.console import say, show_table

if TYPE_CHECKING:
    from crackline.papers.page import Page


def publish(page: "Page", out: Path) -> None:
    page.write(out)
    for table in page.tables:
        say(table.title, "bold")
        show_table(table.columns, table.text_rows)
    say(f"Wrote {out}")
