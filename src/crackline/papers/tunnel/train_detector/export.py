"""A trained detector as a model folder: ONNX, weights, card and curves."""

import io
import warnings
from pathlib import Path

import torch
from jinja2 import Environment, PackageLoader
from safetensors.torch import save

from crackline.io.atomic import write_atomic
from crackline.models.card import CARD_FILE, NETWORK_FILE, WEIGHTS_FILE
from crackline.papers.tunnel.box_scores import Matches
from crackline.papers.tunnel.cards import DetectorCard
from crackline.papers.tunnel.train_detector.curves import detection_curves
from crackline.papers.tunnel.train_detector.network import Detector


def export(network: Detector, card: DetectorCard, validation: Matches, folder: Path) -> None:
    graph, curves, side = io.BytesIO(), io.BytesIO(), card.design.input_px
    # Half precision halves the file. The graph takes the rounded values too, so the two hold one model.
    weights = {key: (each.half() if each.ndim > 1 else each).contiguous() for key, each in network.state_dict().items()}
    network.load_state_dict(weights)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.cpu().eval(),
            (torch.randint(256, (side, side, 3), dtype=torch.uint8),),
            graph,  # type: ignore[arg-type]
            input_names=["rgb"],
            output_names=["boxes", "confidence"],
            dynamic_axes={"boxes": {0: "count"}, "confidence": {0: "count"}},
            opset_version=17,
            dynamo=False,
        )
    write_atomic(folder / NETWORK_FILE, graph.getvalue())
    write_atomic(folder / WEIGHTS_FILE, save(weights))
    detection_curves({"validation": validation}, card.confidence).savefig(curves, format="png", dpi=80)
    write_atomic(folder / "curves.png", curves.getvalue())
    templates = Environment(loader=PackageLoader(__package__, "."), trim_blocks=True, keep_trailing_newline=True)
    write_atomic(folder / "MODEL_CARD.md", templates.get_template("model_card.md.jinja").render(card=card))
    write_atomic(folder / CARD_FILE, card.model_dump_json(indent=1) + "\n")
