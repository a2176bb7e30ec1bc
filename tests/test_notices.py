"""The catalogue: every notice survives being stored, and the client reads no advice."""

import re
from typing import get_args

import pytest
from pydantic import ValidationError

from crackline.notices import CATALOGUE, findings
from crackline.results import InputResult

EXAMPLES = {
    int: 7,
    float: 0.25,
    str: "{a} <b> and other words",
    tuple[float, ...]: tuple(range(9)),
    tuple[tuple[float, float], ...]: ((1, 2),),
}


def example(kind):
    annotations = {name: field.annotation for name, field in kind.model_fields.items()}
    return kind(**{name: EXAMPLES.get(each) or get_args(each)[0] for name, each in annotations.items()})


EVERY = tuple(map(example, CATALOGUE.values()))


def test_each_notice_is_stored_by_its_code_and_read_back():
    result = InputResult(source="a", notices=EVERY)
    assert [stored["code"] for stored in result.model_dump()["notices"]] == list(CATALOGUE)
    again = InputResult.model_validate_json(result.model_dump_json(exclude_defaults=True))
    assert again.notices == EVERY
    assert all(re.fullmatch(r'.{20,}[.?"]', sentence) for sentence in again.warnings)


def test_the_client_reads_of_no_option_command_or_working_file():
    for_inspector = re.compile(r"--\w|pip |superseded/")
    assert not for_inspector.search(" ".join(findings(EVERY)))
    assert len(for_inspector.findall(" ".join(map(str, EVERY)))) >= 5


@pytest.mark.parametrize("stored", ["Blurred.", {"code": "haunted"}, {"code": "blurred"}, {"code": ["blurred"]}, {}])
def test_a_sentence_an_unknown_code_or_a_missing_field_is_refused(stored):
    with pytest.raises(ValidationError):
        InputResult(source="a", notices=[stored])
