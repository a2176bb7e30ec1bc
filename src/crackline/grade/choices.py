"""How results are graded and presented. None of it changes a measurement, so changing it inspects nothing again."""

import datetime
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import Field

from crackline.dates import parse_date
from crackline.grade.assessed import AssessedCrack
from crackline.grade.classes import DEFAULT_EDGES, WidthClasses
from crackline.grade.profile import Standard, load_standard
from crackline.grade.rates import EXAMPLE, Rates, read_rates
from crackline.grade.units import Units
from crackline.options import ReportOptions, declarations
from crackline.results import Frozen

NO_STANDARD = "none"


class ReportSettings(Frozen):
    """The choices in force. The profile and rates are held whole, so a folder reads the same on any computer."""

    standard: Standard | None = None
    rates: Rates | None = None
    """None for the example."""
    axis_deg: float | None = None
    chainage_step_m: float = Field(10.0, gt=0)
    min_length_mm: float = Field(0, ge=0)
    min_width_mm: float = Field(0, ge=0)
    inches: bool = False
    title: str = ""
    client: str = ""
    inspector: str = ""
    date: datetime.date | None = None
    date_text: str = ""
    """As it was typed, which is how it is printed."""

    def updated(self, options: ReportOptions) -> Self:
        """Raises UsageError for a standard or a table of rates that cannot be loaded."""
        given = {name: value for name in declarations(ReportOptions) if (value := options.get(name)) is not None}
        if "standard" in given:
            standard = str(given["standard"])
            given["standard"] = None if standard.strip().casefold() == NO_STANDARD else load_standard(standard)
        if "rates" in given:
            given["rates"] = None if given["rates"] == EXAMPLE else read_rates(Path(str(given["rates"])))
        if "date" in given:
            given |= {"date": parse_date(str(given["date"])), "date_text": given["date"]}
        return self.model_validate({name: getattr(self, name) for name in ReportSettings.model_fields} | given)

    def is_under_minimum(self, crack: AssessedCrack) -> bool:
        """One whose size is not known is reported. A person's reading counts, whether or not it governs."""
        width_mm = crack.max_width_mm or crack.max_width_high_mm
        sizes_mm = crack.length_mm, width_mm and max([width_mm, *(spot.width_mm or 0 for spot in crack.spots)])
        least_mm = self.min_length_mm, self.min_width_mm
        return any(size is not None and size < least for size, least in zip(sizes_mm, least_mm, strict=True))

    @property
    def minimum(self) -> str:
        """Such as "shorter than 50 mm or finer than 0.10 mm". Empty if every crack is reported."""
        shorter = self.min_length_mm and f"shorter than {self.units.length(self.min_length_mm)}"
        finer = self.min_width_mm and f"finer than {self.units.width(self.min_width_mm)}"
        return " or ".join(words for words in (shorter, finer) if words)

    @property
    def units(self) -> Units:
        return Units(self.inches)

    @cached_property
    def classes(self) -> WidthClasses:
        return WidthClasses.of((self.standard and self.standard.profile.width_classes) or DEFAULT_EDGES, self.units)
