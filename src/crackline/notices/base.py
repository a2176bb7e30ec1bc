"""What a notice is, how it is stored, and the words that they share."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer
from pydantic.alias_generators import to_snake

CATALOGUE: dict[str, type["Notice"]] = {}


class Notice(BaseModel):
    """Something to know before trusting a figure. `str(notice)` is for the inspector, and `finding` for the client.

    >>> from crackline.notices import NoScale
    >>> notice = NoScale(cause="none was given", remedy="Give --mm-per-px")
    >>> notice.code, notice.finding
    ('no_scale', 'No scale, so sizes are in pixels only: none was given.')
    >>> print(notice)
    No scale, so sizes are in pixels only: none was given. Give --mm-per-px.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    code: ClassVar[str]
    wording: ClassVar[str] = ""
    """What was found, for any reader. `{.name}` is a field."""
    advice: ClassVar[str] = ""
    """For the inspector alone: what to do about it, and anything that names an option or a working file."""
    falls_with_scale: ClassVar[bool] = False
    """It no longer holds once the picture is given another scale in review."""
    worse_with: ClassVar[str] = ""
    """The field in which one photo's notice may differ from another's, and still be the same warning."""

    def __init_subclass__(cls) -> None:
        cls.code = to_snake(cls.__name__)
        CATALOGUE[cls.code] = cls

    @property
    def finding(self) -> str:
        return self._filled(self.wording)

    def __str__(self) -> str:
        return " ".join(filter(None, (self.finding, self._filled(self.advice))))

    def _filled(self, template: str) -> str:
        text = template.replace("{.", "{0.").format(self)
        return text if text.endswith((".", "?", '"')) or not text else f"{text}."


def _read(stored: Any) -> Any:
    if not isinstance(stored, dict):
        return stored
    if str(stored.get("code")) not in CATALOGUE:
        raise ValueError(f"no notice has the code {stored.get('code')!r}")
    return CATALOGUE[stored["code"]].model_validate({name: stored[name] for name in stored.keys() - {"code"}})


def _written(notice: Notice) -> dict[str, Any]:
    return {"code": notice.code, **notice.model_dump(mode="json", exclude_defaults=True)}


Notices = tuple[Annotated[Notice, BeforeValidator(_read), PlainSerializer(_written)], ...]


def findings(notices: Iterable[Notice]) -> list[str]:
    """What a client's report says of them."""
    return [notice.finding for notice in notices if notice.wording]


def gathered(noted: Iterable[tuple[str, Notice]], worded: Callable[[Notice], str]) -> Iterator[tuple[Notice, str]]:
    """One line for each warning, which names its sources. Of those that differ only in degree, it tells the worst.

    >>> from crackline.notices import Blurred
    >>> [line for _, line in gathered([("a", Blurred(blur_px=2)), ("b", Blurred(blur_px=3))], str)]
    ['a, b; at worst, in b: Blurred by about 3.0 px. Fine cracks may be missed.']
    """
    alike = defaultdict(list)
    for source, notice in noted:
        if worded(notice):
            alike[worded(notice.model_copy(update={notice.worse_with: 0}))].append((source, notice))
    for group in alike.values():
        source, worst = max(group, key=lambda each: getattr(each[1], each[1].worse_with, 0))
        differs = any(worded(notice) != worded(worst) for _, notice in group)
        yield worst, f"{some([name for name, _ in group], 3)}{f'; at worst, in {source}' * differs}: {worded(worst)}"


def without_advice(message: str) -> str:
    """What a client's report says of a failure: its cause, less what it goes on to say about an option or a command.

    >>> without_advice("its mask is noise. Leave that area out with --ignore")
    'its mask is noise'
    """
    return re.sub(r"\. (?=[A-Z])[^.]*( --[a-z]| the command |pip install|gdal_translate).*", "", message)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some(items: Sequence[str], most: int = 6) -> str:
    return ", ".join(items[:most]) + f" and {len(items) - most:,} more" * (len(items) > most)
