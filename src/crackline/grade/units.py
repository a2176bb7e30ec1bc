"""Sizes as people read them. Everything is stored in millimetres; inches are a matter of display."""

from dataclasses import dataclass

from crackline.grade.profile import MM_PER_UNIT

DASH = "–"


@dataclass(frozen=True)
class Units:
    """
    >>> Units().width(0.305), Units(inches=True).width(0.305), Units().length(1530), Units(inches=True).length(1530)
    ('0.30 mm', '0.012 in', '1.53 m', '5.02 ft')
    """

    inches: bool = False

    @property
    def small(self) -> str:
        return "in" if self.inches else "mm"

    @property
    def large(self) -> str:
        return "ft" if self.inches else "m"

    def width_number(self, mm: float) -> str:
        return f"{mm / MM_PER_UNIT[self.small]:.{3 if self.inches else 2}f}"

    def width(self, mm: float | None) -> str:
        return DASH if mm is None else f"{self.width_number(mm)} {self.small}"

    def length(self, mm: float | None) -> str:
        if mm is None:
            return DASH
        if mm >= MM_PER_UNIT[self.large]:
            return f"{mm / MM_PER_UNIT[self.large]:,.2f} {self.large}"
        return f"{mm / MM_PER_UNIT[self.small]:.{int(self.inches or mm < 10)}f} {self.small}"

    def area(self, m2: float | None) -> str:
        if m2 is None:
            return DASH
        area = m2 * (1000 / MM_PER_UNIT[self.large]) ** 2
        small = f"{area:.2g}" if area >= 1e-4 else f"{area:.6f}".rstrip("0").rstrip(".")
        return f"{area:,.2f} {self.large}²" if area >= 1 else f"{small} {self.large}²"

    def density(self, m_per_m2: float | None) -> str:
        if m_per_m2 is None:
            return DASH
        return f"{m_per_m2 * MM_PER_UNIT[self.large] / 1000:,.2f} {self.large}/{self.large}²"

    def width_or_px(self, mm: float | None, px: float | None) -> str:
        return self.width(mm) if mm is not None or px is None else f"{px:.1f} px"

    def area_or_px(self, m2: float | None, px: float) -> str:
        return f"{px:,.0f} px" if m2 is None else self.area(m2)

    def length_or_px(self, mm: float | None, px: float) -> str:
        return f"{px:,.0f} px" if mm is None else self.length(mm)
