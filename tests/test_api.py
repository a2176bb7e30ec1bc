"""docs/python.md is true."""

import ast
import inspect
import re
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
from drawing import save, wavy_scene
from PIL import Image

import crackline
from crackline.options import ExportOptions, InspectOptions, declarations

REFERENCE = (Path(__file__).parents[1] / "docs/python.md").read_text("utf-8")


def test_the_reference_has_every_call_with_its_arguments_and_every_option():
    for name in crackline.__all__:
        assert f"`{name}" in REFERENCE
        if inspect.isfunction(call := getattr(crackline, name)):
            (listed,) = re.findall(rf"^### `{name}\((.*)\)`", REFERENCE, re.MULTILINE)
            documented = inspect.signature(eval(f"lambda {listed}: None")).parameters.values()
            real = inspect.signature(call).parameters.values()
            assert [(each.name, each.kind) for each in documented] == [(each.name, each.kind) for each in real]
    options = REFERENCE.partition("## Options")[2].partition("\n## ")[0]
    cells = (row.split("|")[1] for row in options.splitlines() if row.startswith("| `"))
    assert sorted(re.findall(r"`(\w+)`", " ".join(cells))) == sorted(
        declarations(InspectOptions) | declarations(ExportOptions)
    )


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
        "AssessedInput": inspection.inputs[0],
        "AssessedCrack": crack,
        "Branch": crack.branches[0],
    }.items():
        table = REFERENCE.partition(f"### `{heading}`")[2].partition("\n#")[0]
        fields = re.findall(r"`(\w+)", " ".join(row.split("|")[1] for row in table.splitlines() if row.startswith("|")))
        assert fields and type(value) is getattr(crackline, heading)
        assert [name for name in fields if not hasattr(value, name)] == []


@pytest.mark.parametrize("inputs", [[np.zeros((9, 9), np.uint8)] * 2, Image.new("RGB", (9, 9)), None, ["a.png", 3]])
def test_inputs_that_are_neither_paths_nor_one_array_are_refused_before_anything_is_written(inputs, out):
    for call in (lambda: crackline.inspect(inputs), lambda: crackline.inspect_into(out, inputs)):
        with pytest.raises(crackline.UsageError, match="one by one, as numpy arrays"):
            call()
    assert not out.exists()


def test_the_other_calls_that_it_names_exist_and_take_those_arguments():
    calls = re.findall(r"`(crackline(?:\.\w+){2,})\((.*?)\)(?:`|\.write)", REFERENCE)
    assert len(calls) >= 4
    for name, arguments in calls:
        call = ast.parse(f"call({arguments})", mode="eval").body
        inspect.signature(resolve_name(name)).bind(*call.args, **{keyword.arg: None for keyword in call.keywords})
