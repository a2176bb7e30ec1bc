import json
from datetime import date

import pytest

import crackline
from crackline.grade.choices import ReportSettings
from crackline.options import ReportOptions, declarations


@pytest.mark.parametrize(("given", "printed"), [("25.3.2026", "25.3.2026"), (date(2026, 3, 25), "2026-03-25")])
def test_a_date_is_stored_as_one_and_printed_as_typed_until_it_is_cleared(job, given, printed):
    for value, day in ((given, "2026-03-25"), (None, "2026-03-25"), ("", None)):
        crackline.export(job.out, date=value)
        assert json.loads((job.out / "report-settings.json").read_bytes())["settings"]["date"] == day
        assert (printed in (job.out / "report.html").read_text("utf-8")) == bool(day)


def test_text_that_is_not_one_day_is_printed_and_leaves_no_earlier_date(job, cli):
    crackline.export(job.out, date="2026-03-25")
    assert cli("export", job.out, "--date", "12-14 March 2026")[0] == 0
    assert json.loads((job.out / "report-settings.json").read_bytes())["settings"]["date"] is None
    assert "12-14 March 2026" in (job.out / "report.html").read_text("utf-8")


def test_each_report_option_has_a_field_to_be_stored_in():
    assert declarations(ReportOptions).keys() == ReportSettings.model_fields.keys() - {"date_text"}
