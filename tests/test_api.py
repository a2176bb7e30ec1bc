"""docs/python.md is true."""

import ast
import inspect
import re
from pathlib import Path
from pkgutil import resolve_name

from drawing import save, wavy_scene

import crackline
from crackline.options import InspectOptions, declarations

REFERENCE = (Path(__file__).parents[1] / "docs/python.md").read_text("utf-8")


def test_the_reference_has_every_call_with_its_arguments_and_every_option():
    for name in crackline.__all__:
        assert f"`{name}" in REFERENCE
        if inspect.isfunction(call := getattr(crackline, name)):
            (listed,) = re.findall(rf"^### `{name}\((.*)\)`", REFERENCE, re.MULTILINE)
            assert re.findall(r"(?:^|, )\**(\w+)", listed) == list(inspect.signature(call).parameters)
    options = REFERENCE.partition("## Options")[2].partition("\n## ")[0]
    cells = (row.split("|")[1] for row in options.splitlines() if row.startswith("| `"))
    assert sorted(re.findall(r"`(\w+)`", " ".join(cells))) == sorted(declarations(InspectOptions))


def test_the_references_examples_run_and_the_fields_that_it_names_exist(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "photos/a.png", wavy_scene().rgb)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", REFERENCE, re.DOTALL):
        exec(example, names)
    inspection = names["inspection"]
    crack = inspection.cracks[0]
    for heading, value in {
        "Inspection": inspection,
        "InputResult": inspection.inputs[0],
        "Crack": crack,
        "Branch": crack.branches[0],
    }.items():
        table = REFERENCE.partition(f"### `{heading}`")[2].partition("\n#")[0]
        fields = re.findall(r"`(\w+)", " ".join(row.split("|")[1] for row in table.splitlines() if row.startswith("|")))
        assert fields
        assert [name for name in fields if not hasattr(value, name)] == []


def test_the_other_calls_that_it_names_exist_and_take_those_arguments():
    calls = re.findall(r"`(crackline(?:\.\w+){2,})\((.*?)\)(?:`|\.write)", REFERENCE)
    assert len(calls) >= 4
    for name, arguments in calls:
        call = ast.parse(f"call({arguments})", mode="eval").body
        inspect.signature(resolve_name(name)).bind(*call.args, **{keyword.arg: None for keyword in call.keywords})
