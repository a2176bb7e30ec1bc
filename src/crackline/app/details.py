"""The words of a job's report, which the page saves as they are typed."""

from typing import Any

from crackline import api
from crackline.app.job import Job
from crackline.errors import UsageError
from crackline.options import ReportOptions, declarations


def details_of(job: Job) -> dict[str, Any]:
    settings, signing = job.settings, api.load_signing(job.path)
    return (
        signing.model_dump(mode="json", exclude={"logo"})
        | settings.model_dump(include={"title", "client", "inspector"})
        | {"date": settings.date_text, "has_logo": bool(signing.logo)}
        | {"paper": signing.paper or ("letter" if settings.inches else "a4")}
    )


def set_detail(job: Job, name: str, text: str, before: str) -> str:
    """Returns it as stored. `before` is what the page last knew, so that no window writes over another's words."""
    if not isinstance(stored := details_of(job).get(name), str):
        raise UsageError(f"a report has no detail named {name!r}")
    if stored not in (before, text):
        raise UsageError("it was changed in another window. Copy what you typed, and load this page again")
    values: dict[str, Any] = {name: text}
    if name in declarations(ReportOptions):
        job.choose(values)
    else:
        api.save_signing(job.path, **values)
    return str(details_of(job)[name])
