"""Dates as people type them and as cameras record them."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from itertools import product

_LAYOUTS = ("%Y %m %d", "%Y%m%d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d")
_WEEKDAYS = ("", "%a ", "%A ")
_EARLIEST_YEAR, _LATEST_YEAR = 1900, 2199
_DATE_TIME_ORIGINAL, _OFFSET_TIME_ORIGINAL = 0x9003, 0x9011  # EXIF's. Its plain DateTime is that of the last edit


def parse_date(typed: str) -> date | None:
    """None unless the text can mean one day only. A time of day may follow.

    >>> {str(parse_date(text)) for text in ("2026-03-25", "25.3.2026", "3/25/2026", "25th March 2026", "2026年3月25日")}
    {'2026-03-25'}
    """
    text = re.sub(r"[t ]\d\d?:\d\d[\d:.+z-]*$", "", unicodedata.normalize("NFKC", typed).strip().casefold())
    words = re.sub(r"[,./年月日-]|(?<=\d)(st|nd|rd|th)\b|\bof\b|(?<=\bsep)t\b", " ", text).split()
    is_day_first = re.match(r"\d\d?\. ?\d\d?\.", text)  # nobody writes the month first with full stops
    days = set()
    for weekday, layout in product(_WEEKDAYS, ("%d %m %Y",) if is_day_first else _LAYOUTS):
        with suppress(ValueError):
            if layout != "%Y%m%d" or re.fullmatch(r"\d{8}", text):
                days.add(datetime.strptime(" ".join(words), weekday + layout).date())
    days = {day for day in days if _EARLIEST_YEAR <= day.year <= _LATEST_YEAR}
    return days.pop() if len(days) == 1 else None


def taken_at(exif: Mapping[int, object]) -> datetime | None:
    """By the camera's own clock, with its time zone if it gives one. None if the clock was not set."""
    moment, zone = (str(exif.get(tag, "")).strip("\0 ") for tag in (_DATE_TIME_ORIGINAL, _OFFSET_TIME_ORIGINAL))
    return _first_moment(moment + zone, moment)


def filmed_at(metadata: Mapping[str, str]) -> datetime | None:
    """From a video's tags. Apple's has the local time, and survives an export that rewrites the general one."""
    return _first_moment(metadata.get("com.apple.quicktime.creationdate", ""), metadata.get("creation_time", ""))


def _first_moment(*texts: str) -> datetime | None:
    for text in texts:
        with suppress(ValueError):
            return datetime.fromisoformat(re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", text))
    return None
