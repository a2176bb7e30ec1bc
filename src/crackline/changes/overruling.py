"""What a person's verdict makes of a row's figures and colours."""

from collections.abc import Sequence

from crackline.changes.model import Change, Figures, Overruling, Stretch, Verdict

_CLAIMS: dict[Verdict, tuple[str | None, str | None]] = {
    "longer and wider": ("longer", "wider"),
    "wider": ("same", "wider"),
    "new": ("new", None),
    "longer": ("longer", "same"),
    "narrower": ("same", "narrower"),
    "gone": ("gone", None),
    "not comparable": (None, None),
    "unchanged": ("same", "same"),
}
"""What each says of the length, and of the width."""


def with_word(row: Change, word: Overruling | None) -> Change:
    """A figure stands where the person and the pictures agree. Otherwise it is 0 for no change, or else unknown."""
    found = row.found_figures or Figures.model_validate(row.model_dump(include=set(Figures.model_fields)))
    if word is None or word.change == row.found:
        return row.model_copy(update=dict(found) | {"overruled": word, "found_figures": None})
    figures = dict(found)
    for what, said, seen in zip(("length", "width"), _CLAIMS[word.change], _CLAIMS[row.found], strict=True):
        if said != seen or said is None:
            figures |= {name: Figures.model_fields[name].default for name in figures if what in name}
            if said == "same":
                figures |= {f"{what}_change_px": 0.0, f"{what}_change_mm": 0.0 if row.in_mm else None}
    return row.model_copy(update=figures | {"overruled": word, "found_figures": found})


def as_judged(row: Change, stretches: Sequence[Stretch]) -> Sequence[Stretch]:
    """A person's verdict is of the whole crack, unless it strikes out one of two changes, or adds to new length."""
    if row.change == row.found:
        return stretches
    kind = "new" if "longer" in row.change else row.change
    if row.change in row.found.split(" and "):
        struck = "wider" if kind == "new" else "new"
        return [each.model_copy(update={"kind": "unchanged"}) if each.kind == struck else each for each in stretches]
    if row.change == "longer and wider" and row.found == "longer":
        return [each if each.kind == "new" else each.model_copy(update={"kind": "wider"}) for each in stretches]
    return [each.model_copy(update={"kind": kind}) for each in stretches]
