"""The tunnel paper's Figure 8."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from crackline.papers.tunnel.box_scores import Matches

CURVES_INCHES = (12, 3.1)
_PANELS = (("confidence", "precision"), ("confidence", "recall"), ("recall", "precision"), ("confidence", "f1"))


def draw_curves(figure: Figure, sets: Mapping[str, Matches], confidence: float) -> None:
    for axes, (x, y) in zip(figure.subplots(1, 4), _PANELS, strict=True):
        for name, matches in sets.items():
            label = f"{name}, AP {matches.average_precision:.3f}".replace("$", r"\$")
            axes.plot(getattr(matches, x), getattr(matches, y), label=label)
        if x == "confidence":
            axes.axvline(confidence, color="grey", linestyle=":")
        else:
            axes.legend(loc="lower left")
        axes.set(xlabel=x.capitalize(), ylabel=y.capitalize(), xlim=(0, 1), ylim=(0, 1.02))
