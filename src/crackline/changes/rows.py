"""A row for each crack of the later visit, and for each earlier one that none of those continues."""

from collections.abc import Iterable, Sequence

import numpy as np

from crackline.changes import drawn
from crackline.changes.model import VERDICTS, Change, Sighting, Stretch, VisitRecord
from crackline.changes.names import Known, Register
from crackline.changes.presence import Presence
from crackline.changes.verdicts import Judged
from crackline.changes.visits import Picture, Visit

_WORTH_A_WORD = 0.15  # of an earlier crack's length


def worst_first(changes: Iterable[Change]) -> tuple[Change, ...]:
    def rank(each: Change) -> tuple[float, ...]:
        sizes = each.width_change_mm, each.length_change_mm, each.width_change_px, each.length_change_px
        if each.change in ("new", "longer", "gone"):
            sizes = each.history[-1].max_width_mm, each.length_change_mm, each.history[-1].max_width_px, sizes[-1]
        return VERDICTS.index(each.change), *(-abs(size or 0) for size in sizes)

    return tuple(sorted(changes, key=rank))


class Rows:
    def __init__(
        self, records: Sequence[VisitRecord], register: Register, patch_sizes_px: Sequence[tuple[int, int]]
    ) -> None:
        self._records, self._register, self._patch_sizes_px = records, register, patch_sizes_px

    def of(self, before: Visit, after: Visit) -> list[Change]:
        earlier = {
            trail: Judged(each, trail, after, is_later=False) for each in before.pictures for trail in each.trails
        }
        later = [Judged(each, trail, before, is_later=True) for each in after.pictures for trail in each.trails]
        later = [each for each in later if each.has_a_row]
        known, rows = {trail: self._known(each) for trail, each in earlier.items()}, []
        # Where a crack is now in pieces, the one that has most of it keeps the name.
        for each in sorted(later, key=lambda each: -next(iter(each.partners.values()), 0)):
            partners = [earlier[trail] for trail in each.partners]
            rows.append(self._later_row(each, partners, [known[one.trail] for one in partners] or [self._known(each)]))
        continued = {trail for each in later for trail in each.partners}
        return rows + [
            self._earlier_row(each, known[trail]) for trail, each in earlier.items() if trail not in continued
        ]

    def _known(self, each: Judged) -> Known:
        """Its name, and its history up to the earlier visit."""
        other, is_there = each.counterpart
        own = each.picture.sha256, each.trail.points_px
        there = other.sha256 if other else "", each.trail.readings.there_px[is_there].astype(float)
        if each.is_later:
            return self._register.known(there, own, _sighting(self._records[0], None))
        return self._register.known(own, there, _sighting(self._records[0], each))

    def _later_row(self, each: Judged, partners: Sequence[Judged], known: Sequence[Known]) -> Change:
        other, trail = each.counterpart[0], each.trail
        stretches, reasons = (
            drawn.stretches_of(each, trail.points_px, np.ones(len(trail.points_px), bool)),
            each.reasons,
        )
        for partner in partners[:1]:
            if (lost := partner.shares[: Presence.OLD_MARK].sum() + partner.shares[Presence.ABSENT]) > _WORTH_A_WORD:
                reasons.append(f"{lost:.0%} of the earlier crack is not seen now: {partner.cause(Presence.ABSENT)}")
            if partner.counterpart[0] is each.picture and next(iter(partner.partners), None) is trail:
                stretches += _in_later_picture(partner, partner.presence != Presence.THERE)
        # Those of another photo are other views of it.
        joins = [own.name for own, one in zip(known, partners, strict=False) if one.picture is other]
        return self._row(each, known[0], each.picture, stretches, reasons).model_copy(
            update={
                "source": each.picture.source,
                "crack_id": trail.crack_id,
                "before_source": other.source if other else "",
                "before_crack_id": partners[0].trail.crack_id if partners else None,
                "joins": tuple(name for name in dict.fromkeys(joins) if name != known[0].name),
            }
        )

    def _earlier_row(self, each: Judged, known: Known) -> Change:
        """It is drawn where it would lie in the later picture, so that the next visit finds its name there."""
        (other, is_there), everywhere = each.counterpart, np.ones(len(each.presence), bool)
        picture, stretches = each.picture, drawn.stretches_of(each, each.trail.points_px, everywhere)
        if other and is_there.mean() > 0.5 and not each.partners and (there := _in_later_picture(each, everywhere)):
            picture, stretches = other, there
        partner = next(iter(each.partners), None)
        return self._row(each, known, picture, stretches, each.reasons).model_copy(
            update={
                "source": other.source if other else "",
                "crack_id": partner and partner.crack_id,
                "before_source": each.picture.source,
                "before_crack_id": each.trail.crack_id,
            }
        )

    def _row(
        self, each: Judged, known: Known, picture: Picture, stretches: Sequence[Stretch], reasons: Sequence[str]
    ) -> Change:
        figures = each.figures
        changes = {"change": each.verdict, **figures.model_dump(include={"length_change_mm", "width_change_mm"})}
        latest = _sighting(self._records[1], each if each.is_later else None)
        if known.history[-1].change == "not comparable" and len(known.history) > 1:
            reasons = [*reasons, f"it was not comparable last time, so also compare with {known.history[-2].visit}"]
        return Change(
            name=self._register.unique(known.name),
            found=each.verdict,
            reason="; ".join(reasons),
            compared_percent=0 if each.is_set_aside else round(100 * each.shares[Presence.ABSENT :].sum()),
            history=(*known.history, latest.model_copy(update=changes)),
            sha256=picture.sha256,
            stretches=tuple(stretches),
            profile=drawn.profile_of(each),
            close_ups=tuple(drawn.close_ups_of(each, self._patch_sizes_px)),
            in_mm=each.mm_per_px is not None,
            **dict(figures),
        )


def _in_later_picture(each: Judged, is_wanted: np.ndarray) -> tuple[Stretch, ...]:
    return drawn.stretches_of(each, each.trail.readings.there_px.astype(float), is_wanted & each.counterpart[1])


def _sighting(visit: VisitRecord, each: Judged | None) -> Sighting:
    """Where the visit has no scale, the other's serves."""
    if each is None or each.trail.crack is None:
        return Sighting(visit=visit.name, date=visit.date)
    crack, trail = each.trail.crack, each.trail
    listed = crack.model_dump(
        include={"length_px", "length_mm", "max_width_px", "max_width_mm", "gauge_mm", "overruled_by"}
    )
    if crack.length_mm is None and each.mm_per_px is not None:
        widest = np.linalg.norm(trail.points_px - (crack.max_width_at_px or 0), axis=1).argmin()
        listed["length_mm"] = round(float(trail.shares_px @ each.mm_per_px[:, 0]), 2)
        listed["max_width_mm"] = crack.max_width_px and round(float(crack.max_width_px * each.mm_per_px[widest, 1]), 4)
    return Sighting(visit=visit.name, date=visit.date, method=each.picture.method, **listed)
