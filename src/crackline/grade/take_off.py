"""The lengths and areas that a bill adds up. They are those of the quantities, cut again at the edges of its bands."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from crackline.grade.assessed import AssessedInput
from crackline.grade.classes import WidthClasses
from crackline.grade.rates import CRACK, UNMEASURED, Rates
from crackline.grade.stretches import stretches
from crackline.grade.units import Units


@dataclass(frozen=True)
class Measured:
    """An area, or all of a crack's length that is in one class."""

    source: str
    number: int
    defect: str
    quantity: float
    """In metres or in square metres."""
    condition: str = ""
    band_mm: tuple[float, float] = (0, 0)


def classes_for(rates: Rates, classes: WidthClasses) -> WidthClasses:
    edges = {edge for rate in rates.rates for edge in (rate.width_over_mm, rate.width_up_to_mm) if edge}
    return WidthClasses.of(
        [f"{mm:.6f} mm" for mm in sorted({round(mm, 6) for mm in (*edges, *classes.edges_mm)})], Units()
    )


def take_off(result: AssessedInput, classes: WidthClasses) -> Iterator[Measured]:
    """What has no scale is left out."""
    edges = (0, *classes.edges_mm)
    for crack in (crack for crack in result.cracks if crack.length_mm is not None):
        lengths_mm = defaultdict[int, float](float)
        for stretch in chain.from_iterable(stretches(crack, classes)):
            lengths_mm[min(stretch.class_index, len(edges))] += stretch.length
        for index, length_mm in sorted(lengths_mm.items()):
            band = (*edges, crack.max_width_mm or 0)[index : index + 2]
            defect, (low, high) = (CRACK, band) if index < len(edges) else (UNMEASURED, (0, 0))
            yield Measured(
                result.source, crack.crack_id, defect, length_mm / 1000, "wet" if crack.wet else "dry", (low, high)
            )
    for area in result.areas:
        if area.area_m2 is not None:
            yield Measured(result.source, area.area_id, area.kind, area.area_m2)
