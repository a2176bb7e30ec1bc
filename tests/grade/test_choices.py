import json
from datetime import date

import pytest

import crackline


@pytest.mark.parametrize(("given", "printed"), [("25.3.2026", "25.3.2026"), (date(2026, 3, 25), "2026-03-25")])
def test_a_date_is_stored_as_one_and_printed_as_typed_until_it_is_cleared(job, given, printed):
    for value, day in ((given, "2026-03-25"), (None, "2026-03-25"), ("", None)):
        crackline.export(job.out, date=value)
        assert json.loads((job.out / "report-settings.json").read_bytes())["settings"]["date"] == day
        assert (printed in (job.out / "report.html").read_text("utf-8")) == bool(day)


def test_an_ambiguous_date_is_refused_before_anything_is_written(pristine, cli, tmp_path):
    status, printed = cli("inspect", pristine.path / "photos", "--out", tmp_path / "out", "--date", "03/04/2026")
    assert status == 2 and "2026-03-04 or 2026-04-03" in printed and not (tmp_path / "out").exists()
