import re
from pathlib import Path

import pytest

from crackline.papers import stereo, tunnel


@pytest.mark.parametrize("paper", [stereo, tunnel])
def test_a_papers_table_names_all_of_its_files_and_no_others(paper):
    folder = Path(paper.__file__).parent
    named = {folder / name for name in re.findall(r"(?<= )[\w/]+(?:\.py|/)(?=[,\n])", paper.__doc__)}
    assert [path for path in named if not path.exists()] == []
    assert [file for file in folder.rglob("[!_]*.py") if not named & {file, file.parent}] == []
