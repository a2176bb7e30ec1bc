"""What the page is told of a job."""

from datetime import UTC, datetime
from typing import Any

from crackline.app import scales
from crackline.app.comparing import comparison_of
from crackline.app.job import Job
from crackline.app.words import plain
from crackline.errors import CracklineError
from crackline.grade.profile import Standard, bundled_profiles, read_profile
from crackline.report import content
from crackline.report.refresh import write_summaries

_MOST_LINES = 8


def standards() -> list[dict[str, Any]]:
    """Each bundled profile, with a choice for each name of its cases."""
    listed = []
    for key, file in bundled_profiles().items():
        profile, cases = read_profile(file), []
        for case in profile.cases:
            for name in case.names:
                standard = Standard(profile=profile, case_name=name)
                text = f"{name}: {case.description}" if len(case.names) > 1 else case.description
                cases.append({"value": f"{key}:{name}", "text": text} | _described(standard))
        listed.append({"title": profile.title, "cases": cases})
    return listed


def _described(standard: Standard) -> dict[str, Any]:
    return {"label": standard.label, "criteria": standard.criteria[:-1], "note": standard.profile.note}


def card(job: Job) -> dict[str, Any]:
    """For the list of jobs, which one damaged folder must not break."""
    try:
        title, status = job.title, "unfinished" if job.needs_run else "inspected"
    except (CracklineError, OSError):
        title, status = job.path.name, "damaged"
    changed = datetime.fromtimestamp(job.path.stat().st_mtime, UTC)
    return {"key": job.key, "title": title, "path": str(job.path), "status": status, "changed": changed}


def overview(job: Job) -> dict[str, Any]:
    inputs, settings, options = job.inputs(), job.settings, job.options
    troubles = [f"{root} cannot be reached. Is the card or drive in?" for root in job.roots if not root.exists()]
    own_scales = scales.own_scales(job)
    known = {entry.source for entry in job.folder.read_index().inputs if entry.files} if job.has_begun else set()
    compared = comparison_of(job)
    return card(job) | {
        "photos": [
            {"source": item.source, "is_copy": job.holds(item.files[0]), "scale": own_scales.get(item.source)}
            for item in inputs
        ],
        "troubles": troubles,
        "scale": scales.common_scale(job),
        "has_rig": bool(options["stereo"]),
        "options": {"areas": options["areas"], "merge": options["merge"]},
        "choices": {"inches": settings.inches, "standard": settings.standard and _described(settings.standard)},
        "has_own_rates": settings.rates is not None,
        "has_begun": job.has_begun,
        # With its card out, a job cannot be run, and must still open.
        "needs_run": not troubles and (job.needs_run or known != {item.source for item in inputs}),
        "compared_with": compared and compared.earlier.key,
    }


def findings(job: Job) -> dict[str, Any]:
    summary = write_summaries(job.folder)
    failed = [f"{each.source}: {each.message}" for each in summary.inputs if each.row["status"] != "ok"]
    groups = [content.NoticeGroup("fault", "Not inspected, and not counted", failed)] * bool(failed)
    groups += content.notices(summary, _MOST_LINES, for_inspector=True)
    groups += [content.NoticeGroup("fault", str(fault), []) for fault in summary.faults]
    return {
        "figures": content.key_figures(summary),
        "notices": [
            {"level": group.level, "heading": plain(group.heading), "lines": list(map(plain, group.lines))}
            for group in groups
        ],
        "pictures": len(summary.inspected),
        "checked": sum(bool(each.row["checked"]) for each in summary.inspected),
    }
