"""A video, with two lenses or one, from its files to its stitched wall."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from crackline.notices import NewStretch, SoftSpells
from crackline.register.sheet import Stretch, stitch
from crackline.scale.stereo.depth import FindDepth
from crackline.sources.scene import Given, Scene
from crackline.sources.stitched import stitched_scene
from crackline.sources.video.annotate import annotate
from crackline.sources.video.chains import chains_of
from crackline.sources.video.footage import Footage
from crackline.sources.video.keyframes import Keyframe, read_keyframes
from crackline.sources.video.placing import place
from crackline.sources.video.scales import FromChoice, FromDepth, scale_notices

_SOFT = 0.6  # of the sharpest keyframes' detail


def open_video(given: Given, find_depth: FindDepth) -> Scene:
    footage = Footage.open(given)
    reading = read_keyframes(footage, given.scratch, find_depth)
    chains = chains_of(reading.keyframes)
    keys = sorted((key for chain in chains for key in chain.keys), key=lambda key: key.time_s)
    scales = FromDepth(footage.rig.left, keys) if footage.rig else FromChoice(given.options, given.lens, chains)
    stretches = place(chains, scales.charts, scales.eye)
    sheet = stitch(stretches)
    scene = stitched_scene(given, "video", sheet, scales.source)
    stopped = reading.stopped
    if sheet.left_out:
        until_s = sheet.left_out.views[0].shot.time_s
        stopped = f"only the first {until_s:.0f} s fit in one stitched picture: split the video"
    of_scale = scale_notices(scales.causes, len(keys), has_scale=bool(scene.scale))
    return replace(
        scene,
        notices=(*footage.notices, *of_scale, *_breaks(stretches), *_soft_spells(keys)),
        broke_off=stopped,
        taken=footage.videos[0].taken,
        write_video=partial(annotate, footage, reading.steps, sheet.views) if given.options["annotate"] else None,
    )


def _soft_spells(keys: Sequence[Keyframe]) -> list[SoftSpells]:
    """Where even the sharpest frames are blurred, "no crack" says little."""
    least = _SOFT * np.percentile([key.sharpness for key in keys], 90)
    runs = [list(run) for is_soft, run in groupby(keys, lambda key: key.sharpness < least) if is_soft]
    spells_s = [(run[0].time_s, run[-1].time_s) for run in runs if len(run) > 1]
    return [SoftSpells(spells_s=spells_s)] if spells_s else []


def _breaks(stretches: Sequence[Stretch]) -> list[NewStretch]:
    return [
        NewStretch(times_s=[each.views[0].shot.time_s for each in stretches if each.why_new == cause], cause=cause)
        for cause in dict.fromkeys(stretch.why_new for stretch in stretches if stretch.why_new)
    ]
