"""From the options to the parts that the pipeline runs with. Only here does the main path meet the papers' own."""

from dataclasses import replace
from functools import partial

from crackline.find.areas import AreaNetwork
from crackline.find.protocol import AreaFinder, Finder
from crackline.find.unet import UNetFinder
from crackline.models.card import RESEARCH_TERMS, SEGMENTERS, SegmenterCard, open_model, terms_of
from crackline.options import BUNDLED, InspectOptions
from crackline.papers.stereo.measures import PaperMeasures, find_mean_depth
from crackline.papers.stereo.screen import Screen, open_unmerged
from crackline.papers.tunnel.finder import ThresholdFinder
from crackline.pipeline import Means
from crackline.scale.stereo.depth import find_depth
from crackline.sources import all_sources


def finder_for(options: InspectOptions) -> Finder:
    if options["method"] == "threshold":
        return ThresholdFinder(options["detector"], options["threshold_model"], options["threshold_region"])
    return UNetFinder(options["model"])


def area_finder_for(options: InspectOptions) -> AreaFinder | None:
    if not options["areas"] and options["area_model"] == BUNDLED:
        return None
    return AreaNetwork(options["area_model"])


def _model_and_terms(options: InspectOptions) -> str:
    if options["method"] == "threshold":
        is_bundled = BUNDLED in (options["detector"], options["threshold_model"])
        return f"threshold. {RESEARCH_TERMS if is_bundled else terms_of(())}"
    folder, card = open_model(options["model"], SegmenterCard)
    names = {bundled: name for name, bundled in SEGMENTERS.items()}
    return f"{names.get(folder, folder.resolve().name)}. {card.terms}"


def means_for(options: InspectOptions) -> Means:
    """Raises UsageError for a model that cannot be loaded. Each worker calls it again, with the run's options."""
    return replace(_for_cracks(options), area_finder=area_finder_for(options))


def _for_cracks(options: InspectOptions) -> Means:
    finder, model = finder_for(options), _model_and_terms(options)
    screen = Screen(options["screen"]) if options["screen"] else None
    measures = None if options["measures"] == "image" else PaperMeasures(options["measures"])
    if options["paper_chain"]:
        screen = screen or Screen(BUNDLED)
        sources = all_sources(find_mean_depth, partial(open_unmerged, screen))
        return Means(finder, screen, measures or PaperMeasures("plumb-line"), sources, model)
    sources = all_sources(find_mean_depth if options["depth"] == "mean" else find_depth)
    return Means(finder, screen, measures, sources, model)
