import json

import pytest


@pytest.mark.parametrize("stored", ["inspection.json", "report-settings.json", "edits/*.json"])
def test_a_newer_format_is_refused_and_nothing_changes(job, cli, stored):
    job.edit("check")
    file = next(job.out.glob(stored))
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"format_version": 99}))
    before = job.files()
    for command in (("export", job.out, "--to", "xlsx", "--title", "T"), ("review", job.out, "--no-browser")):
        status, printed = cli(*command)
        assert status == 2 and "newer Crackline" in printed
    assert job.files() == before
