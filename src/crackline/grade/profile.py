"""Grading profiles: TOML files, bundled or the user's own. docs/grading.md describes the format."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator

from crackline.errors import UsageError
from crackline.grade.kinds import kind_named
from crackline.io.text import read_text
from crackline.results import Frozen

PROFILE_VERSION = 1
BUNDLED = Path(__file__).with_name("profiles")
BORDERLINE, NOT_GRADED, NOT_RATED = "borderline", "not graded", "not rated"
MM_PER_UNIT = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4, "ft": 304.8}
_MAX_PROFILE_BYTES = 1_000_000
_LIMIT = re.compile(r"\s*(>=|<=|>|<)?\s*(\d*\.?\d+)\s*(mm|cm|m|in|ft)\s*")
_EXTENT = re.compile(r"\s*(>=|>)\s*(\d*\.?\d+)\s*(m|m/m2|m2|%)\s*")

Name = Annotated[str, Field(min_length=1, max_length=200)]


def parse_limit(text: str) -> tuple[str, float]:
    """The comparison, if any, and the size in millimetres.

    >>> parse_limit(">= 0.05 in"), parse_limit("5 m")
    (('>=', 1.27), ('', 5000.0))
    """
    if not (parts := _LIMIT.fullmatch(text)):
        raise ValueError(f'{text!r} needs a number with a decimal point and a unit (mm, cm, m, in or ft), as "0.3 mm"')
    return parts[1] or "", round(float(parts[2]) * MM_PER_UNIT[parts[3]], 6)


def _limit(*comparisons: str) -> AfterValidator:
    # A crack can then only get worse as it grows, so the two ends of its interval bound its grade.
    def check(text: str) -> str:
        if parse_limit(text)[0] not in comparisons:
            wanted = " or ".join(comparisons) or "its number"
            raise ValueError(f"{text!r} must start with {wanted}")
        return text

    return AfterValidator(check)


class Rule(Frozen):
    """A crack that meets every condition given has at least this grade."""

    grade: Name
    width: Annotated[str, _limit(">", ">=")] | None = None
    length: Annotated[str, _limit(">", ">=")] | None = None
    spacing: Annotated[str, _limit("<", "<=")] | None = None

    @property
    def conditions(self) -> dict[str, str]:
        return {name: limit for name in ("width", "length", "spacing") if (limit := getattr(self, name))}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.conditions:
            raise ValueError("a rule needs a width, a length or a spacing")
        return self


def parse_extent(text: str) -> tuple[str, float, str]:
    """The comparison, the number and its unit.

    >>> parse_extent("> 5 %"), parse_extent(">= 0.5 m/m²")
    (('>', 5.0, '%'), ('>=', 0.5, 'm/m2'))
    """
    if not (parts := _EXTENT.fullmatch(text.replace("²", "2"))):
        raise ValueError(f'{text!r} needs > or >=, a number and a unit (m, m/m2, m2 or %), as "> 5 %"')
    return parts[1], float(parts[2]), parts[3]


class ElementRule(Frozen):
    """An element has at least this rating if a defect of this severity has this extent in it."""

    rating: Name
    grade: Name | None = None
    """Cracks of this grade or a worse one."""
    area: Annotated[str, AfterValidator(kind_named), Field(min_length=1, max_length=60)] | None = None
    """Or else areas of this kind."""
    extent: str | None = None
    """None for any at all."""

    @property
    def in_words(self) -> str:
        defect = self.area or f"cracks graded {self.grade} or worse"
        return f"{defect} {self.extent}".replace(">=", "≥").replace("m2", "m²") if self.extent else f"any {defect}"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.grade is None) == (self.area is None):
            raise ValueError("an element rule needs either a grade of crack or a kind of area")
        units = ("m2", "%") if self.area else ("m", "m/m2")
        if self.extent is not None and parse_extent(self.extent)[2] not in units:
            raise ValueError(f"the extent of {'areas' if self.area else 'cracks'} is in {' or '.join(units)}")
        return self


class Case(Frozen):
    """One row of a standard's table, such as an exposure class."""

    names: tuple[Name, ...] = Field(min_length=1)
    description: str = ""
    rules: tuple[Rule, ...] = Field(min_length=1)
    element_rules: tuple[ElementRule, ...] = ()


class Profile(Frozen):
    format_version: int = PROFILE_VERSION
    title: Name
    source: Annotated[str, Field(min_length=1)]
    edition: Name
    note: str = ""
    grades: tuple[Name, ...] = Field(min_length=2)
    """From the mildest to the worst. A crack that meets no rule has the first."""
    ratings: tuple[Name, ...] = ()
    """Of elements, in the same way."""
    width_classes: tuple[Annotated[str, _limit("")], ...] = Field((), max_length=5)
    cases: tuple[Case, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = [name.casefold() for case in self.cases for name in case.names]
        grades = [*self.grades, BORDERLINE, NOT_GRADED]
        for label, listed in (("case", names), ("grade", grades), ("rating", [*self.ratings, NOT_RATED])):
            if len(set(listed)) < len(listed):
                raise ValueError(f"the {label} {max(listed, key=listed.count)!r} is named twice, or is reserved")
        if strays := {rule.grade for case in self.cases for rule in case.rules} - set(self.grades[1:]):
            raise ValueError(f"a rule gives {min(strays)!r}, which is not among the grades after the first")
        for rule in (rule for case in self.cases for rule in case.element_rules):
            if rule.rating not in self.ratings[1:]:
                raise ValueError(
                    f"an element rule gives {rule.rating!r}, which is not among the ratings after the first"
                )
            if rule.grade and rule.grade not in self.grades:
                raise ValueError(f"an element rule names {rule.grade!r}, which is not among the grades")
        edges = [0.0] + [parse_limit(edge)[1] for edge in self.width_classes]
        if edges != sorted(set(edges)):
            raise ValueError("width_classes must rise, from above zero")
        return self


class Standard(Frozen):
    """A profile and the one case of it that applies."""

    profile: Profile
    case_name: str

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not any(self.case_name in case.names for case in self.profile.cases):
            raise ValueError(f"its profile has no case {self.case_name!r}")
        return self

    @property
    def case(self) -> Case:
        return next(case for case in self.profile.cases if self.case_name in case.names)

    @property
    def label(self) -> str:
        return f"{self.profile.title}, {self.case_name}" if len(self.profile.cases) > 1 else self.profile.title

    @property
    def criteria(self) -> list[tuple[str, str]]:
        """Each grade, worst first, and what earns it."""
        earned = {
            grade: "; or ".join(
                " and ".join(f"{name} {limit}" for name, limit in rule.conditions.items())
                for rule in self.case.rules
                if rule.grade == grade
            )
            for grade in reversed(self.profile.grades[1:])
        }
        listed = [(grade, text.replace(">=", "≥").replace("<=", "≤")) for grade, text in earned.items() if text]
        return [*listed, (self.profile.grades[0], "any other crack with a width in millimetres")]

    @property
    def element_criteria(self) -> list[tuple[str, str]]:
        """The same for each rating. Empty if its case rates no element."""
        rules, ratings = self.case.element_rules, self.profile.ratings
        earned = [
            (each, "; or ".join(rule.in_words for rule in rules if rule.rating == each)) for each in ratings[:0:-1]
        ]
        return [*(pair for pair in earned if pair[1]), (ratings[0], "otherwise")] if rules else []


def bundled_profiles() -> dict[str, Path]:
    return {file.stem: file for file in sorted(BUNDLED.glob("*.toml"))}


def read_profile(file: Path) -> Profile:
    try:
        text = read_text(file, _MAX_PROFILE_BYTES)
        if text.assumed_encoding:
            raise ValueError("it is not Unicode. Save it as UTF-8")
        stored = tomllib.loads(text.content.replace("\N{NO-BREAK SPACE}", " "))  # as pasted from a document
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"{file}: not readable as TOML: {getattr(error, 'strerror', None) or error}") from error
    if isinstance(version := stored.get("format_version"), int) and version > PROFILE_VERSION:
        raise UsageError(f"{file} has format version {version}, from a newer Crackline. Upgrade to use it")
    try:
        return Profile.model_validate(stored)
    except ValidationError as error:
        fault = error.errors()[0]
        place = " ".join(str(part + 1) if isinstance(part, int) else part for part in fault["loc"])
        causes = {"missing": "is missing", "extra_forbidden": "is not a key of a profile"}
        cause = causes.get(fault["type"], fault["msg"].removeprefix("Value error, "))
        raise UsageError(": ".join(filter(None, (str(file), place, cause)))) from error


def load_standard(wanted: str) -> Standard:
    """`wanted` is a bundled profile or a TOML file, followed by `:CASE` where it has several cases.

    >>> load_standard("en1992:xc3").label
    'EN 1992-1-1:2004 Table 7.1N, XC3'
    """
    bundled = bundled_profiles()
    name, _, case_name = wanted.rpartition(":")
    if not name or Path(wanted).is_file() or wanted.lower().endswith(".toml"):
        name, case_name = wanted, ""
    file = bundled.get(name.strip().casefold(), Path(name))
    if not file.exists():
        raise UsageError(f"{name!r} is neither a profile file nor a bundled standard: {', '.join(bundled)}")
    profile = read_profile(file)
    names = {known.casefold(): known for case in profile.cases for known in case.names}
    if not case_name and len(profile.cases) == 1:
        case_name = profile.cases[0].names[0]
    if case_name.strip().casefold() not in names:
        fault = f"has no case {case_name!r}" if case_name else "has several cases"
        raise UsageError(f"{name} {fault}. Give {name}:CASE, with one of {', '.join(names.values())}")
    return Standard(profile=profile, case_name=names[case_name.strip().casefold()])
