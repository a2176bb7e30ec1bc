"""Things on a wall that are mistaken for cracks.

Each function draws on linear light in place and returns the share of each pixel that it hides, if it hides any.
"""

from collections.abc import Callable

from crackline.geometry import Floats
from crackline.synth.lookalikes.built import border, cable, fin, fitting, formwork, grooves, joint, pits, ruler
from crackline.synth.lookalikes.marks import chalk, drip, graffiti, marker, scratch, stain
from crackline.synth.lookalikes.plants import twig, twig_shadow
from crackline.synth.noise import Rng

LookAlike = Callable[[Rng, Floats], Floats | None]

LOOK_ALIKES: dict[LookAlike, float] = {
    fin: 0.18,
    joint: 0.12,
    formwork: 0.1,
    cable: 0.08,
    twig_shadow: 0.06,
    stain: 0.06,
    marker: 0.06,
    twig: 0.05,
    chalk: 0.05,
    fitting: 0.05,
    graffiti: 0.04,
    scratch: 0.04,
    drip: 0.03,
    pits: 0.02,
    ruler: 0.02,
    grooves: 0.02,
    border: 0.02,
}
"""Each look-alike, with how often training draws it."""
