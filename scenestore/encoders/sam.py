"""SAM 2 (Ravi et al. 2024) as one tower, which outlines the thing in a box."""

from typing import Any

import transformers
from torch import Tensor, nn
from transformers.utils import constants

from scenestore.encoders.outlines import SIDE
from scenestore.encoders.towers import Standardise


class Outlining(nn.Module):
    """Pixels ``[1, SIDE, SIDE, 3]`` and a box ``[1, 4]`` to a mask, as logits, and its expected overlap."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self.standardise = Standardise(constants.IMAGENET_DEFAULT_MEAN, constants.IMAGENET_DEFAULT_STD)
        self.sam: Any = transformers.Sam2Model.from_pretrained(folder)
        # It was made for whole photos of 1,024 pixels. A crop round one thing needs far fewer.
        self.sam.backbone_feature_sizes = [(SIDE // stride, SIDE // stride) for stride in (4, 8, 16)]
        self.sam.prompt_encoder.image_embedding_size = self.sam.backbone_feature_sizes[-1]
        self.sam.prompt_encoder.input_image_size = SIDE

    def forward(self, pixels: Tensor, box: Tensor) -> tuple[Tensor, Tensor]:
        found = self.sam(pixel_values=self.standardise(pixels), input_boxes=SIDE * box[None], multimask_output=False)
        return found.pred_masks[0, 0, 0].float(), found.iou_scores[0, 0].float()
