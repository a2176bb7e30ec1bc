"""What a reader of a comparison should know of it as a whole."""

from collections.abc import Iterator, Sequence

import numpy as np

from crackline.changes.model import Comparison
from crackline.changes.visits import Visit
from crackline.notices import counted

_SCALES_AGREE = 0.08


def cautions(before: Visit, after: Visit, past: Comparison | None, unmatched: int) -> Iterator[str]:
    for visit, word, other in ((before, "earlier", "later"), (after, "later", "earlier")):
        if alone := [each.source for each in visit.pictures if each.plates and not each.is_paired]:
            yield f"Not paired with any {other} picture: {counted(len(alone), f'{word} one')}, {_some(alone)}."
    earlier = {each.sha256 for each in before.pictures}
    if same := [each.source for each in after.pictures if each.sha256 in earlier]:
        yield f"The very same file is in both visits, and so can show no change: {_some(same)}."
    for picture in after.pictures:
        ratios = np.concatenate(
            [[np.nan], *(each.readings.other_mm[:, 0] / each.mm_per_px[:, 0] for each in picture.trails)]
        )
        if np.isfinite(ratios).any() and abs((ratio := np.nanmedian(ratios)) - 1) > _SCALES_AGREE:
            yield (
                f"{picture.source}: by the earlier visit's scale, it is {ratio:.2f} times as large as by its own. "
                "No verdict rests on that, but check both. Millimetres are by the later one."
            )
    if len({each.method for visit in (before, after) for each in visit.pictures}) > 1:
        yield "The visits were measured by different methods. Both were read again: do not go by their listed widths."
    if past and (lost := {each.source for each in past.drawings if not each.is_earlier and each.sha256 not in earlier}):
        yield f"Changed since the last comparison, so that its cracks have new names: {_some(sorted(lost))}."
    if unmatched:
        yield f"{counted(unmatched, 'overruled verdict')} no longer on a crack: kept, but not applied."


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + f" and {len(names) - 5:,} more" * (len(names) > 5)
