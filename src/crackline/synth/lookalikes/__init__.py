"""Things on a wall that are mistaken for cracks.

Each function draws on linear light in place and returns the share of each pixel that it hides, if it hides any.
"""

from collections.abc import Callable

from crackline.geometry import Floats
from crackline.synth.lookalikes.built import (
    border,
    cable,
    cast_shadow,
    fin,
    fitting,
    formwork,
    grooves,
    joint,
    pits,
    seam,
    tie_hole,
)
from crackline.synth.lookalikes.gauges import ruler, tell_tale
from crackline.synth.lookalikes.marks import chalk, drip, flaking, graffiti, marker, scratch, stain, tide_marks
from crackline.synth.lookalikes.plants import twig, twig_shadow
from crackline.synth.noise import Rng

LookAlike = Callable[[Rng, Floats], Floats | None]

LOOK_ALIKES: dict[LookAlike, float] = {
    fin: 0.14,
    joint: 0.08,
    seam: 0.08,
    formwork: 0.07,
    cable: 0.06,
    twig_shadow: 0.04,
    stain: 0.04,
    marker: 0.07,
    twig: 0.05,
    chalk: 0.04,
    fitting: 0.03,
    tie_hole: 0.03,
    cast_shadow: 0.03,
    graffiti: 0.03,
    scratch: 0.03,
    drip: 0.03,
    pits: 0.02,
    ruler: 0.02,
    tell_tale: 0.02,
    grooves: 0.02,
    border: 0.02,
    flaking: 0.02,
    tide_marks: 0.03,
}
"""Each look-alike, with how often training draws it."""
