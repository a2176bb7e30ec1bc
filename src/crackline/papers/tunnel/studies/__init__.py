"""The tunnel paper's experiments, each as tables and figures on one page."""

from collections.abc import Callable, Iterator, Sequence

from crackline.errors import UsageError
from crackline.papers.page import Page
from crackline.papers.tunnel.studies import finding, prediction, searches
from crackline.papers.tunnel.studies.bench import Bench

STUDIES: dict[str, tuple[str, Callable[[Bench, Page], None]]] = {
    "features": ("The threshold records", prediction.features),
    "detection": ("Detection", finding.detection),
    "populations": ("Population sizes", searches.populations),
    "budget": ("An equal budget", searches.equal_budget),
    "models": ("Twelve ways to a threshold", prediction.models),
    "boxes": ("Annotated against detected boxes", finding.box_sources),
    "pixels": ("Pixel scores", finding.pixel_scores),
    "pipeline": ("The stored models from end to end", finding.pipeline),
    "timing": ("Time for each image", finding.timing),
    "sensitivity": ("Sensitivity", prediction.sensitivity),
}


def run_studies(bench: Bench, names: Sequence[str] = ()) -> Iterator[Page]:
    """Run the named studies, or all. Yields the page so far after each, so that a long run can be saved."""
    if unknown := [name for name in names if name not in STUDIES]:
        raise UsageError(f"no study is named {unknown[0]}. Choose from {', '.join(STUDIES)}")
    page = Page("The tunnel paper's experiments")
    page.note(
        f"Trained on {', '.join(entry.name for entry in bench.training_sets)}; tested on {', '.join(bench.tests)}. "
        "These are not the paper's images, so its figures and these do not compare one to one. "
        "Figure and table numbers are the paper's."
    )
    for name in names or STUDIES:
        title, study = STUDIES[name]
        page.heading(title)
        study(bench, page)
        yield page
