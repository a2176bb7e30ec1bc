"""The few lines that close an inspection."""

from pathlib import Path

from crackline.cli.console import say, show_table
from crackline.options import EXPORT_FORMATS

_LISTED = 15


def show_summary(out: Path) -> bool:
    """Print the inputs with the worst cracks, the warnings and every failure. True if nothing failed."""
    from crackline.notices import counted
    from crackline.report import content
    from crackline.report.area_content import extent
    from crackline.report.export import out_of_date
    from crackline.report.opened import OpenedFolder
    from crackline.report.rows import worst_first
    from crackline.report.summary import Summary
    from crackline.store.folder import ResultFolder

    summary = Summary(OpenedFolder(ResultFolder(out)))
    units, standard, whole = summary.settings.units, summary.settings.standard, summary.whole.totals
    rows = []
    for digest in summary.inspected:
        totals, worst = digest.totals, min(digest.crack_rows(), key=worst_first, default=None)
        length = units.length_or_px(totals.length_mm or None, totals.unscaled_px) if worst else None
        cells = [digest.source, totals.cracks, length, units.width_or_px(totals.widest_mm, totals.widest_px)]
        rows.append(
            (worst_first(worst) if worst else (2.0,), cells + [(worst and worst["grade"]) or None] * bool(standard))
        )
    if rows:
        ranked = [cells for _, cells in sorted(rows, key=lambda row: row[0])]
        columns = ["Input", "Cracks", "Length", "Widest"] + ["Worst grade"] * bool(standard)
        show_table(columns, ranked[:_LISTED], stderr=True)
    if standard and whole.grade_cracks:
        counts = (f"{whole.grade_cracks[name]:,} {name}" for name in summary.grade_names if name in whole.grade_cracks)
        say(f"{standard.label}: {', '.join(counts)}.")
    if kinds := summary.area_kinds:
        listed = (
            f"{kind} {extent(whole, kind, units)}" if kind in whole.kind_areas else f"no {kind}" for kind in kinds
        )
        say(f"Areas: {', '.join(listed)}." + f" Wet cracks: {whole.wet_cracks:,}." * bool(whole.wet_cracks))
    for notice in content.notices(summary, _LISTED, for_inspector=True):
        say("\n  ".join([f"{notice.heading}:", *notice.lines]), "yellow")
    if stale := out_of_date(summary):
        files = ", ".join(EXPORT_FORMATS[name] for name in stale)
        say(f"Out of date: {files}. Run: crackline export {out}", "yellow")
    failures = [digest for digest in summary.inputs if digest.row["status"] != "ok"]
    for digest in failures:
        say(f"Failed: {digest.source}: {digest.message}", "red")
    report = out / "report.html"
    walls = sum(digest.row["kind"] == "wall" for digest in summary.inspected)
    merged = f", with {len(summary.members)} in {counted(walls, 'wall')}" * bool(walls)
    inspected = len(rows) - walls + len(summary.members)
    say(f"Inspected: {inspected}{merged}. Cracks: {whole.cracks}. Failed: {len(failures)}. Report: {report}")
    return not failures
