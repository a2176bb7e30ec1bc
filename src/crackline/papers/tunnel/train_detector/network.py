"""torchvision's Faster R-CNN on one stride-16 feature map, with either preset's backbone and head."""

from typing import cast

import torch
from torch import Tensor, nn
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.ops import roi_align

from crackline.papers.tunnel.cards import DetectorDesign
from crackline.train import weights
from crackline.train.unet import STRIDE_PX, CompactUNet, Context

PAPER_ENCODER = "resnet50.a1_in1k"
_IMAGENET_MEAN, _IMAGENET_SD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]
_WIDTH = 96


class _Pool(nn.Module):
    """RoI features of a box enlarged by `margin`. A head that sees past the box can tell a whole crack from a part."""

    def __init__(self, cells: int, margin: float) -> None:
        super().__init__()
        self.cells, self.margin = cells, margin

    def forward(self, features: dict[str, Tensor], proposals: list[Tensor], _sizes: object) -> Tensor:
        rois = []
        for index, boxes in enumerate(proposals):
            reach = (boxes[:, 2:] - boxes[:, :2] + 4 * STRIDE_PX) * self.margin
            enlarged = boxes[:, :2] - reach, boxes[:, 2:] + reach
            rois.append(torch.cat([torch.full_like(boxes[:, :1], index), *enlarged], 1))
        pooled: Tensor = roi_align(features["0"], torch.cat(rois), self.cells, 1 / STRIDE_PX, sampling_ratio=2)
        return pooled


class _RowsAndColumns(nn.Module):
    """Tells each cell what its whole row and column hold, as a crack's ends are often a picture apart."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.rows = nn.Conv2d(channels, channels, (3, 1), padding=(1, 0))
        self.columns = nn.Conv2d(channels, channels, (1, 3), padding=(0, 1))

    def forward(self, features: Tensor) -> Tensor:
        rows, columns = features.amax(dim=3, keepdim=True), features.amax(dim=2, keepdim=True)
        return torch.relu(features + 0.3 * (self.rows(rows) + self.columns(columns)))


class CompactBackbone(nn.Module):
    """The compact segmenter's encoder, then a wide view of the picture."""

    out_channels = _WIDTH

    def __init__(self, *, pretrained: bool) -> None:
        super().__init__()
        segmenter = CompactUNet(pretrained=pretrained)
        self.standardise, self.encoder = segmenter.standardise, segmenter.encoder
        self.from_fine = nn.Conv2d(64, _WIDTH, 2, stride=2, bias=False)
        self.from_coarse = nn.Conv2d(64, _WIDTH, 1, bias=False)
        self.neck = nn.Sequential(
            nn.BatchNorm2d(_WIDTH),
            nn.ReLU(),
            Context(_WIDTH, (1, 2)),
            _RowsAndColumns(_WIDTH),
            Context(_WIDTH, (4, 6)),
            nn.BatchNorm2d(_WIDTH),
        )
        self.mixed_precision = False

    def forward(self, rgb: Tensor) -> Tensor:
        fine = self.standardise(rgb)
        if self.training:
            fine = fine.contiguous(memory_format=torch.channels_last)
        with torch.autocast(rgb.device.type, torch.bfloat16, enabled=self.mixed_precision and self.training):
            for stage in self.encoder[:-1]:
                fine = stage(fine)
            features: Tensor = self.neck(self.from_fine(fine) + self.from_coarse(self.encoder[-1](fine)))
        return features.float()


def _paper_parts(pretrained: bool) -> tuple[nn.Module, nn.Module, int]:
    """ResNet-50 to the end of its third stage (MATLAB's activation_40_relu); the fourth, as RoI head; its width."""
    resnet = weights.backbone(PAPER_ENCODER, pretrained)
    *early, fourth, pool, classifier = resnet.children()
    backbone = nn.Sequential(*early)
    width = cast(int, classifier.in_features)
    backbone.out_channels = width // 2  # type: ignore[assignment]
    return backbone, nn.Sequential(fourth, pool), width


class Detector(nn.Module):
    """Takes (n, side, side, 3) 8-bit RGB. Gives Eq 4's four losses when training, and boxes otherwise."""

    def __init__(self, design: DetectorDesign, *, pretrained: bool = False) -> None:
        super().__init__()
        self.design = design
        self.settled_stages = 0
        paper = design.preset == "paper"
        backbone: nn.Module
        if paper:
            backbone, head, head_width = _paper_parts(pretrained)
        else:
            backbone, head_width = CompactBackbone(pretrained=pretrained), 192
            head = TwoMLPHead(_WIDTH * design.pooled_cells**2, head_width)
        # torchvision crosses sizes with ratios; clustered anchors are a plain list, here centred on their cells.
        anchors = AnchorGenerator(((1,) * len(design.anchors_px),), ((1.0,),))
        halves = torch.tensor(design.anchors_px, dtype=torch.float32) / 2
        anchors.cell_anchors = [torch.cat([-halves, halves], dim=1) + STRIDE_PX / 2]
        self.rcnn = FasterRCNN(
            backbone,
            min_size=design.input_px,
            max_size=design.input_px,
            image_mean=_IMAGENET_MEAN if paper else [0.0] * 3,
            image_std=_IMAGENET_SD if paper else [1.0] * 3,
            rpn_anchor_generator=anchors,
            rpn_pre_nms_top_n_train=8 * design.proposals,
            rpn_pre_nms_top_n_test=8 * design.proposals,
            rpn_post_nms_top_n_train=design.proposals,
            rpn_post_nms_top_n_test=design.proposals,
            rpn_fg_iou_thresh=0.6,
            rpn_bg_iou_thresh=0.3,
            rpn_batch_size_per_image=2 * design.rois_per_image,
            box_head=head,
            box_predictor=FastRCNNPredictor(head_width, 2),
            box_score_thresh=0.01,
            box_nms_thresh=design.suppression_iou,
            box_fg_iou_thresh=design.positive_iou,
            box_bg_iou_thresh=design.negative_iou,
            box_batch_size_per_image=design.rois_per_image,
            box_positive_fraction=0.25 if paper else 0.4,
        )
        self.rcnn.roi_heads.box_roi_pool = _Pool(design.pooled_cells, margin=0.0 if paper else 0.12)

    def settle(self, stages: int) -> None:
        """Stop training the first stages of a compact encoder that already knows cracks. It halves a step's time."""
        self.settled_stages = stages
        self.rcnn.backbone.encoder[:stages].requires_grad_(False)

    def train(self, mode: bool = True) -> "Detector":
        """The norms of the paper's ResNet stay frozen, as do those of an encoder that has settled."""
        super().train(mode)
        if self.design.preset == "paper":
            nn.ModuleList(layer for layer in self.modules() if isinstance(layer, nn.BatchNorm2d)).eval()
        elif self.settled_stages:
            self.rcnn.backbone.encoder.eval()
        return self

    def losses(self, rgb: Tensor, boxes: list[Tensor]) -> dict[str, Tensor]:
        targets = [{"boxes": each, "labels": torch.ones_like(each[:, 0], dtype=torch.int64)} for each in boxes]
        losses: dict[str, Tensor] = self.rcnn(list(rgb.permute(0, 3, 1, 2).float()), targets)
        return losses

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        """One (side, side, 3) picture's boxes and their confidences."""
        found = self.rcnn([rgb.permute(2, 0, 1).float()])[0]
        return found["boxes"], found["scores"]
