"""Messages for someone who has a page and no terminal."""

import re

from crackline.notices import without_advice

_ON_THE_PAGE = {
    r"(?i:run) (the command|crackline inspect) again": "inspect again",
    r" in crackline review": " in the review",
    r"For your own, run crackline rates .*": 'For your own, choose "Example to edit", and then "Load yours".',
    r"`crackline rates` prints a table": '"Example to edit" gives a table',
    r"--marker-mm was not given": "Give its size under Scale",
    r", add --before-date and --after-date": ", give both dates",
    r"^no pictures in (.*)\. Looked for .*": r"there are no photos in \1",
    r"^pillow_heif is not installed.*": "iPhone photos (HEIC) need Crackline's heic extra. Or save them as JPEG",
    r"^(marker_mm|ruler_mm|distance_mm|mm_per_px|two_points|rectangle) [^:]*: ": "this scale cannot be used: ",
}


def plain(message: str) -> str:
    """
    >>> plain("it was cut short. Run the command again")
    'it was cut short. Inspect again'
    >>> plain("its mask is noise. Leave that area out with --ignore")
    'its mask is noise'
    """
    for pattern, replacement in _ON_THE_PAGE.items():
        message = re.sub(pattern, replacement, message)
    return without_advice(message.replace(". inspect again", ". Inspect again"))
