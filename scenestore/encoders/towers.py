"""Each pretrained model as one torch module, from raw pixels or tokens to plain tensors.

Pixels are uint8 ``[batch, height, width, 3]``; boxes are ``x1, y1, x2, y2`` in 0..1.
"""

from itertools import pairwise
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn.functional import elu, embedding, linear, normalize
from torch.nn.utils import fuse_conv_bn_weights
from torchvision.ops import box_convert
from transformers.activations import GELUTanh
from transformers.models.detr.modeling_detr import DetrFrozenBatchNorm2d
from transformers.utils import constants


class Standardise(nn.Module):
    mean: Tensor
    gain: Tensor

    def __init__(self, mean: list[float], deviation: list[float]) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(mean).view(1, 3, 1, 1))
        self.register_buffer("gain", 1 / (255 * torch.tensor(deviation).view(1, 3, 1, 1)))

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels.permute(0, 3, 1, 2).to(self.mean.dtype) - self.mean) * self.gain


def _corners(boxes: Tensor) -> Tensor:
    return box_convert(boxes.float(), "cxcywh", "xyxy").clamp(0, 1)


class CommonDetector(nn.Module):
    """DETR (Carion et al. 2020): boxes ``[B, 100, 4]`` and class probabilities ``[B, 100, C + 1]``."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self.standardise = Standardise(constants.IMAGENET_DEFAULT_MEAN, constants.IMAGENET_DEFAULT_STD)
        self.detr = transformers.DetrForObjectDetection.from_pretrained(folder)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        # Nothing is padded, so the stock forward pass's attention masks are left out.
        model: Any = self.detr.model
        features = model.input_projection(model.backbone.model(self.standardise(pixels))[-1])
        places = model.position_embedding(
            features.shape, features.device, features.dtype, torch.ones_like(features[:, 0])
        )
        places = places.flatten(2).transpose(1, 2)
        memory = model.encoder(features.flatten(2).transpose(1, 2), spatial_position_embeddings=places)[0]
        slots = model.query_position_embeddings.weight.expand(pixels.shape[0], -1, -1)
        found = model.decoder(
            torch.zeros_like(slots),
            spatial_position_embeddings=places,
            object_queries_position_embeddings=slots,
            encoder_hidden_states=memory,
        )[0]
        boxes = _corners(self.detr.bbox_predictor(found).sigmoid())
        return boxes, self.detr.class_labels_classifier(found).float().softmax(-1)


class OpenDetector(nn.Module):
    """OWL-ViT (Minderer et al. 2022): boxes ``[B, N, 4]`` and region vectors ``[B, N, D + 2]``.

    It takes a picture cut into pieces, ``[B, N, 32 * 32 * 3 + 2]``: each one's pixels, then its column and row.
    So pictures of any shape share one compiled graph.

    A region vector is the unit embedding followed by OWL-ViT's shift and scale, so that a word's
    logit is ``(embedding @ word + shift) * scale``.
    """

    def __init__(self, folder: str) -> None:
        super().__init__()
        self.owl: Any = transformers.OwlViTForObjectDetection.from_pretrained(folder)
        del self.owl.owlvit.text_model
        filters = self.owl.owlvit.vision_model.embeddings.patch_embedding.weight
        self.cut = nn.Parameter(filters.permute(0, 2, 3, 1).flatten(1))
        colours = Standardise(constants.OPENAI_CLIP_MEAN, constants.OPENAI_CLIP_STD)
        self.mean, self.gain = (
            nn.Parameter(part.flatten().repeat(filters[0, 0].numel())) for part in colours.buffers()
        )

    def forward(self, pieces: Tensor) -> tuple[Tensor, Tensor]:
        # A small picture takes the top left corner of the trained grid, as padded ones did in training.
        # That finds far more than stretching the position embeddings over it.
        vision, head, full = self.owl.owlvit.vision_model, self.owl.class_head, self.owl.num_patches_width
        places = vision.embeddings.position_embedding.weight
        pixels = (pieces[..., :-2].to(self.mean.dtype) - self.mean) * self.gain
        column, row = pieces[..., -2].long(), pieces[..., -1].long()
        cells = row * full + column
        tokens = linear(pixels, self.cut) + embedding(cells + 1, places)
        summary = (vision.embeddings.class_embedding + places[0]).expand(tokens.shape[0], 1, -1)
        tokens = vision.post_layernorm(vision.encoder(vision.pre_layernorm(torch.cat([summary, tokens], dim=1)))[0])
        patches = self.owl.layer_norm(tokens[:, 1:] * tokens[:, :1])
        grid = (pieces[:, -1:, -2:].float() + 1).repeat(1, 1, 2)
        boxes = (self.owl.box_head(patches) + embedding(cells, self.owl.box_bias)).sigmoid() * full / grid
        parts = normalize(head.dense0(patches), dim=-1), head.logit_shift(patches), elu(head.logit_scale(patches)) + 1
        return _corners(boxes), torch.cat(parts, dim=-1).float()


class TanhGelu(nn.Module):
    """GELU's tanh form, written with a sigmoid: the same function, and a quarter of the time in OpenVINO."""

    def forward(self, x: Tensor) -> Tensor:
        return x * torch.sigmoid(x * (1.5957691 + 0.0713548 * x * x))


class PhotoEncoder(nn.Module):
    """SigLIP 2 (Tschannen et al. 2025): one unit vector a photo, ``[B, D]``."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self.standardise = Standardise(constants.IMAGENET_STANDARD_MEAN, constants.IMAGENET_STANDARD_STD)
        self.siglip = transformers.SiglipVisionModel.from_pretrained(folder)
        for name, part in list(self.siglip.named_modules()):
            if isinstance(part, GELUTanh):
                self.siglip.set_submodule(name, TanhGelu())

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        return (normalize(self.siglip(self.standardise(pixels)).pooler_output.float(), dim=-1),)


class RegionText(nn.Module):
    """OWL-ViT's text side: tokens ``[B, T]`` to unit vectors that region vectors are compared with."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        owl = transformers.OwlViTForObjectDetection.from_pretrained(folder).owlvit
        self.text, self.projection = owl.text_model, owl.text_projection

    def forward(self, tokens: Tensor) -> tuple[Tensor]:
        return (normalize(self.projection(self.text(tokens).pooler_output), dim=-1),)


class ByteEmbedding(nn.Module):
    """An embedding table in int8. In float, SigLIP 2's 256,000 tokens take 750 MB."""

    table: Tensor
    steps: Tensor

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        low, high = table.aminmax(dim=1, keepdim=True)
        self.register_buffer("steps", torch.maximum(-low, high).clamp_min(1e-8) / 127)
        parts = zip(table.split(4096), self.steps.split(4096), strict=True)
        self.register_buffer("table", torch.cat([(rows / steps).round().to(torch.int8) for rows, steps in parts]))

    def forward(self, tokens: Tensor) -> Tensor:
        return embedding(tokens, self.table).float() * embedding(tokens, self.steps)


class PhotoText(nn.Module):
    """SigLIP 2's text side: tokens ``[B, 64]`` to unit vectors that photo vectors are compared with."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self.text: Any = transformers.SiglipTextModel.from_pretrained(folder)
        tables: Any = self.text.embeddings
        tables.token_embedding = ByteEmbedding(tables.token_embedding.weight.data)

    def forward(self, tokens: Tensor) -> tuple[Tensor]:
        return (normalize(self.text(tokens).pooler_output, dim=-1),)


class LabelText(nn.Module):
    """A sentence-transformers model with mean pooling: unpadded tokens ``[B, T]`` to unit vectors."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self.text = transformers.AutoModel.from_pretrained(folder)

    def forward(self, tokens: Tensor) -> tuple[Tensor]:
        return (normalize(self.text(tokens).last_hidden_state.mean(dim=1), dim=-1),)


class WordText(nn.Module):
    """The lower half of a sentence-transformers model: unpadded tokens ``[B, T]`` to a vector each, ``[B, T, D]``."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self.text: Any = transformers.AutoModel.from_pretrained(folder)
        # The upper layers were trained to serve a mean over the sentence, and would double the time.
        self.text.encoder.layer = self.text.encoder.layer[: len(self.text.encoder.layer) // 2]

    def forward(self, tokens: Tensor) -> tuple[Tensor]:
        return (self.text(tokens).last_hidden_state,)


def fold_norms(module: nn.Module) -> nn.Module:
    """Merge each frozen batch norm into the convolution before it. Apart, it costs a GPU more than that does."""
    for parent in list(module.modules()):
        for (_, before), (name, norm) in pairwise(list(parent.named_children())):
            if isinstance(before, nn.Conv2d) and isinstance(norm, DetrFrozenBatchNorm2d):
                before.weight, before.bias = fuse_conv_bn_weights(
                    before.weight, before.bias, norm.running_mean, norm.running_var, 1e-5, norm.weight, norm.bias
                )
                parent.add_module(name, nn.Identity())
    return module
