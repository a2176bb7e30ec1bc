"""How the figures were had, and what they cannot say."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PureWindowsPath

from crackline.notices import counted
from crackline.options import InspectOptions, ReportOptions, declarations
from crackline.report.area_content import area_method
from crackline.report.summary import Summary
from crackline.store import format_1

_LIMITS = (
    "This report lists cracks that are visible in the pictures. It is not a structural assessment, and no figure or "
    "grade in it says that a structure is fit for use. That judgement is an engineer's.",
    "A model found the cracks. It misses some, and takes some joints, stains and shadows for cracks, so results that "
    "have not been reviewed are a draft.",
    "A width is that of the dark opening at the surface. Dust, paint and efflorescence can hide part of it. Confirm "
    "any width that decides something with a gauge.",
    "Lengths end at the edge of the picture. Photos that were merged into a wall count each crack once, and other "
    "photos count it once each. Only photos with enough common texture can be recognised as overlapping.",
)
_AREA_LIMIT = (
    "A model found the areas, by colour and texture alone. It misses some, and takes some shadows and stains for them, "
    "most of all on a surface unlike those that it learnt from. It cannot tell whether a leak still runs."
)
_TERMS = (
    ("Crack", "A connected network of branches. Its length is the sum of theirs."),
    (
        "Hidden",
        "Where a crack runs on behind something, or is too faint to find, a straight line counts in its length.",
    ),
    ("Width class", "Each stretch is classed by its own width, so one crack may add to several classes."),
    ("Spacing", "The distance, square to a crack, to the nearest crack that runs beside it in the same picture."),
)
_FROM_IMAGE = (
    "The maximum is the widest opening that lasts for 19 pixels, and for about 2.5 times its own width. Chips, pores, "
    "junctions, stains and pen lines are left out. The 90% interval includes the camera's tone curve and the scale. A "
    "width under the picture's blur is estimated from the line's darkness, and its interval is wide."
)
_WALL = (
    "Overlapping photos of one surface, laid flat as one picture. Widths are read in the photos themselves, and the "
    "close-ups are cut from them."
)
_PATH_SETTINGS = {name for name, (_, option) in declarations(InspectOptions).items() if option.names_file}
_BY_PROFILE_FIT = (
    "Fitted to the light across the crack, with a 90% interval that includes the scale's uncertainty. A width under "
    "the picture's blur is estimated from the line's darkness, and its interval is wide."
)


def method(summary: Summary) -> list[tuple[str, str]]:
    index, axis_deg = summary.opened.index, summary.settings.axis_deg
    measures = index.settings.get("measures", "image")
    axis = "the tunnel's axis" if axis_deg is None else f"an axis at {axis_deg:g}° to the horizontal"
    has_axis = axis_deg is not None or "tunnel_radius_m" in index.settings
    methods = sorted({digest.row["method"] for digest in summary.inspected} - {""})
    widths = _BY_PROFILE_FIT if format_1.METHOD in methods else _FROM_IMAGE
    return [
        ("Software", f"Crackline {index.crackline_version}"),
        ("Found by", index.finder),
        *[("Model", index.model)] * bool(index.model),
        ("Measured by", ", ".join(methods) or "nothing"),
        ("Settings", _settings(index.settings) or "the defaults"),
        ("Scale", _scales(summary) or "none"),
        ("Sensitivity", _sensitivity(summary)),
        ("Widths", widths if measures == "image" else f"Read off the mask ({measures}), with no interval."),
        *_by_people(summary),
        *[("Wall", _WALL)] * bool(summary.members),
        *_TERMS,
        *area_method(summary),
        (
            "Orientation",
            f"A crack's mean direction against {axis if has_axis else 'the horizontal'}: along it within 30°, "
            "across it beyond 60°, and oblique between. A mesh closes round blocks of concrete.",
        ),
    ]


def limits(summary: Summary) -> list[str]:
    return [*_LIMITS, *[_AREA_LIMIT] * bool(summary.sought_kinds)]


def _by_people(summary: Summary) -> Iterator[tuple[str, str]]:
    totals, minimum = summary.whole.totals, summary.settings.minimum
    origins = {"photo": "read from the photos", "person": "measured by hand on a photo", "gauge": "read with a gauge"}
    if totals.width_from["person"] or totals.width_from["gauge"]:
        said = ", ".join(
            f"{number:,} {words}" for name, words in origins.items() if (number := totals.width_from[name])
        )
        yield "Maximum widths", f"{said}. A person's figure is graded as it stands, with no interval."
    if minimum:
        left_out = f"That leaves out {counted(totals.under_minimum, 'crack')}."
        yield "Minimum", f"Cracks {minimum} are in no table, total or drawing, unless their size is unknown. {left_out}"


def standard_facts(summary: Summary) -> list[tuple[str, str]]:
    if (standard := summary.settings.standard) is None:
        return []
    profile = standard.profile
    facts = [
        ("Source", profile.source),
        ("Edition", profile.edition),
        ("Case", ": ".join(filter(None, (standard.case_name, standard.case.description)))),
        *standard.criteria,
        ("borderline", "the 90% interval of a size straddles a limit"),
        *((f"Element rated {rating}", text) for rating, text in standard.element_criteria),
        ("Note", profile.note),
    ]
    return [(label[0].upper() + label[1:], text) for label, text in facts if text]


def _settings(settings: dict[str, object]) -> str:
    """A client has no use for the folders on the inspector's computer, so paths are cut to their last part."""

    def shown(name: str, value: object) -> str:
        if isinstance(value, list):
            return ", ".join(map(str, value[:1] if name == "mm_per_px" and value[0] == value[1] else value))
        return PureWindowsPath(str(value)).name if name in _PATH_SETTINGS else str(value)

    chosen = {name: value for name, value in settings.items() if name not in declarations(ReportOptions)}
    return "; ".join(f"{name.replace('_', '-')} {shown(name, value)}" for name, value in chosen.items())


def _scales(summary: Summary) -> str:
    by_source = defaultdict(list)
    for digest in summary.inspected:
        by_source[digest.row["scale_source"]].append(digest.row)
    return "; ".join(
        f"{source}, {_range([row['mm_per_px'] for row in rows])} mm per pixel, "
        f"± {_range([row['scale_sd_percent'] for row in rows])}% ({counted(len(rows), summary.noun)})"
        for source, rows in by_source.items()
        if source
    )


def _sensitivity(summary: Summary) -> str:
    def coarsest(column: str) -> float | None:
        return max(filter(None, (digest.row[column] for digest in summary.inspected)), default=None)

    seen, resolved = (
        summary.settings.units.width_or_px(coarsest(f"{name}_mm"), coarsest(f"{name}_px"))
        for name in ("finest_visible", "finest_resolved")
    )
    return (
        f"In the weakest picture, a crack under about {seen} may have been too fine to see, "
        f"and a width under {resolved} is estimated."
    )


def _range(values: list[float]) -> str:
    return " to ".join(dict.fromkeys(f"{value:.3g}" for value in (min(values), max(values))))
