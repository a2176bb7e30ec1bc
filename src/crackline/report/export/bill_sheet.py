"""The bill's first sheet. The Rates and Measured sheets both start with defect, condition and a band of widths."""

from collections.abc import Sequence

from xlsxwriter import Workbook

from crackline.grade.rates import CRACK, UNMEASURED, Rate, Rates, unit_of
from crackline.grade.take_off import Measured

Cell = str | tuple[str, float | str]
"""Text, or a formula with its value."""
_COLUMNS = {"Defect": 38, "Treatment": 44, "Quantity": 12, "Unit": 7, "Rate": 12, "Amount": 15}
_NUMBERS = ("", "", "#,##0.000", "", "#,##0.00", "#,##0.00")
_LOOKS: dict[str, dict[str, object]] = {
    "plain": {},
    "title": {"bold": True, "font_size": 16},
    "fact": {"font_color": "#5b6778"},
    "caution": {"bold": True, "font_color": "#b42318"},
    "columns": {"bold": True, "font_color": "white", "bg_color": "#17202e"},
    "heading": {"bold": True, "bg_color": "#e9edf3"},
    "unpriced": {"italic": True, "font_color": "#92400e"},
    "sum": {"bold": True, "top": 1},
}
_UNPRICED = "Not priced: no row of the rates covers it"


class BillSheet:
    """Call `head`, `element` for each in the order of the Measured sheet, and then `total`."""

    def __init__(self, book: Workbook, rates: Rates) -> None:
        self._sheet, self._rates = book.add_worksheet("Bill"), rates.rates
        aligned = [{"num_format": form, "align": "right"} if form else {} for form in _NUMBERS]
        aligned[3] = {"align": "center"}
        self._looks = {name: [book.add_format(look | own) for own in aligned] for name, look in _LOOKS.items()}
        self._row, self._measured, self._elements = 0, list[Measured](), 0
        self._amount = 0.0
        for column, width in enumerate(_COLUMNS.values()):
            self._sheet.set_column(column, column, width)
        self._sheet.hide_gridlines(2)
        self._sheet.fit_to_pages(1, 0)

    def head(self, title: str, facts: Sequence[tuple[str, str]], cautions: Sequence[str]) -> None:
        self._write("title", title)
        for fact in facts:
            self._write("fact", *fact)
        for caution in cautions:
            self._write("caution", caution)
        self._write("plain")
        self._write("columns", *_COLUMNS)
        self._sheet.repeat_rows(self._row - 1)

    def element(self, name: str, measured: Sequence[Measured]) -> None:
        self._amount += self._section(name, measured, len(self._measured), "Subtotal")
        self._measured += measured
        self._elements += 1

    def total(self) -> None:
        """Several elements are followed by their quantities together."""
        if self._elements > 1:
            self._section("All elements together", self._measured, 0, "Total")
        else:
            self._write("sum", "Total", "", "", "", "", (f"=F{self._row - 1}", self._amount))

    def _section(self, name: str, measured: Sequence[Measured], before: int, sum_label: str) -> float:
        """Its rows of the Measured sheet come after `before` others. Returns its amount."""
        self._write("heading", name, *[""] * (len(_COLUMNS) - 1))
        first, amount = self._row + 1, 0.0
        spans = [f"Measured!${column}${before + 2}:${column}${before + 1 + len(measured)}" for column in "ABCDE"]
        # By the first row of each on the Measured sheet, so that no formula holds the user's text.
        defects = {each.defect: row for row, each in reversed([*enumerate(measured, before + 2)])}
        for defect, row in sorted(defects.items(), key=lambda pair: (unit_of(pair[0]), pair[0])):
            start, left = self._row + 1, sum(each.quantity for each in measured if each.defect == defect)
            for rate_row, rate in enumerate(self._rates, 2):
                if rate.defect == defect:
                    quantity = sum(e.quantity for e in measured if rate.covers(e.defect, e.condition, e.band_mm))
                    amount += self._priced(rate, rate_row, quantity, spans)
                    left -= quantity
            if left > 1e-9 or defect == CRACK:  # which shows at once if a changed band leaves a gap
                priced = f"-SUM(C{start}:C{self._row})" * (self._row >= start)
                rest = f"=ROUND(SUMPRODUCT(({spans[0]}=Measured!$A${row})*{spans[4]}){priced},9)"
                label = "crack, hidden or with no width" if defect == UNMEASURED else defect
                self._write("unpriced", label, _UNPRICED, (rest, round(left, 9) + 0.0), unit_of(defect))
        if not measured:
            self._write("fact", "Nothing to repair is recorded")
        self._write("sum", sum_label, "", "", "", "", (f"=SUM(F{first}:F{self._row})", amount))
        self._write("plain")
        return amount

    def _priced(self, rate: Rate, row: int, quantity: float, spans: Sequence[str]) -> float:
        defect, condition, over, up_to, treatment, price = (f"Rates!${column}${row}" for column in "ABCDEF")
        tests = (
            f"{spans[0]}={defect}",
            f'(({condition}="")+({spans[1]}={condition}))>0',
            f"{spans[2]}>={over}",
            f'{spans[3]}<=IF({up_to}="",1E+99,{up_to})',
        )
        band = [(" over ", over, rate.width_over_mm), (" up to ", up_to, rate.width_up_to_mm)]
        named = f'=TRIM({condition}&" "&{defect})' + "".join(
            f'&IF({cell}="","","{word}"&{cell}&" mm")' for word, cell, _ in band
        )
        name = f"{rate.condition} {rate.defect}".strip() + "".join(f"{word}{mm:g} mm" for word, _, mm in band if mm)
        amount, own = quantity * (rate.rate or 0), self._row + 1
        self._write(
            "plain",
            (named, name),
            (f"={treatment}", rate.treatment),
            (f"=SUMPRODUCT({'*'.join(f'({test})' for test in tests)}*{spans[4]})", quantity),
            unit_of(rate.defect),
            (f"={price}", rate.rate or 0),
            (f"=C{own}*E{own}", amount),
        )
        return amount

    def _write(self, look: str, *cells: Cell) -> None:
        for column, (cell, form) in enumerate(zip(cells, self._looks[look], strict=False)):
            if isinstance(cell, tuple):
                self._sheet.write_formula(self._row, column, cell[0], form, cell[1])
            elif cell:
                self._sheet.write_string(self._row, column, cell, form)
            else:
                self._sheet.write_blank(self._row, column, None, form)
        self._row += 1
