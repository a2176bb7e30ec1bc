"""What is worked out from a crack's points is kept, so that an edit to a large wall redoes only what it changes."""

import weakref
from collections.abc import Callable
from functools import wraps
from operator import attrgetter
from typing import Any, Concatenate, ParamSpec, TypeVar

from crackline.results import Crack

Rest = ParamSpec("Rest")
Value = TypeVar("Value")
_FIGURES = attrgetter(*(name for name in Crack.model_fields if name not in ("branches", "scale")))
_KNOWN: dict[int, dict[object, Any]] = {}
"""By the identity of a crack's first branch, for as long as that lives. To hash every point would take too long."""


def remembered(function: Callable[Concatenate[Crack, Rest], Value]) -> Callable[Concatenate[Crack, Rest], Value]:
    """For a function of a crack's branches and figures, whose result holds no branch and is never changed."""

    @wraps(function)
    def recall(crack: Crack, /, *rest: Rest.args, **named: Rest.kwargs) -> Value:
        if not crack.branches:
            return function(crack, *rest, **named)
        first, *others = crack.branches
        if id(first) not in _KNOWN:
            weakref.finalize(first, _KNOWN.pop, id(first), None)
        known = _KNOWN.setdefault(id(first), {})
        key = function, _FIGURES(crack), *map(id, others), rest, *named.items()
        if key not in known:
            known[key] = function(crack, *rest, **named), others  # held, so that their identities are not reused
        value: Value = known[key][0]
        return value

    return recall
