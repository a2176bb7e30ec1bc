from pathlib import Path
from typing import Annotated

import typer

import crackline
from crackline.cli.console import progress_bar, say, show_table, warn

_MOST_ROWS = 20
Day = Annotated[str | None, typer.Option(metavar="DATE", help="The visit's date, in place of its pictures' own.")]


def command(
    before: Annotated[Path, typer.Argument(help="The earlier result folder.")],
    after: Annotated[Path, typer.Argument(help="The later result folder.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A folder for the comparison.")],
    follows: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The comparison that ends with BEFORE. Its names and histories go on."),
    ] = None,
    before_date: Day = None,
    after_date: Day = None,
) -> None:
    """Find what has grown, appeared or gone between two visits."""
    from crackline.changes.show.content import content

    with progress_bar("Comparing") as on_progress:
        dates = {"before_date": before_date, "after_date": after_date}
        comparison = crackline.compare(before, after, out=out, follows=follows, on_progress=on_progress, **dates)
    shown = content(comparison, _MOST_ROWS, 0, 0)
    columns = {"name": "Name", "place": "Where", "change": "Change", "length": "Longer by", "width": "Wider by"}
    columns["smallest"] = "Smallest visible"
    show_table(list(columns.values()), ([row[key] for key in columns] for row in shown["rows"]))
    if shown["areas"]:
        columns = {"kind": "Area", "place": "Where", "change": "Change", "earlier": "Earlier", "later": "Later"}
        show_table(list(columns.values()), ([row[key] for key in columns] for row in shown["areas"]))
    for row in (row for row in shown["rows"] if row["remark"] and row["change"] != "unchanged"):
        say(f"{row['name']}: {row['remark']}.")
    for warning in shown["warnings"]:
        warn(warning)
    say(f"{shown['headline']}. Open {out / 'changes.html'}, or overrule a verdict with: crackline review {out}")
    if comparison.missing:
        raise typer.Exit(1)
