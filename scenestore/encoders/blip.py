"""BLIP for questions (Li et al. 2022) as three torch modules: photo, question and answer.

They take one photo and one question at a time. ``H`` is the number of heads, and ``D`` the width of a token.
"""

from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn.functional import gelu, normalize, scaled_dot_product_attention
from transformers.utils import constants

from scenestore.encoders.towers import ByteEmbedding, Standardise, TanhGelu

# How many of the photo's 577 tokens each layer merges into their nearest likes. docs/networks.md says why.
MERGED = 32


def _load(folder: str) -> Any:
    return transformers.BlipForQuestionAnswering.from_pretrained(folder)


def _heads(tokens: Tensor, count: int) -> Tensor:
    return tokens.unflatten(-1, (count, -1)).transpose(1, 2)


def _attend(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None) -> Tensor:
    return scaled_dot_product_attention(queries, keys, values, bias).transpose(1, 2).flatten(2)


def merge(tokens: Tensor, sizes: Tensor, looks: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Token merging (Bolya et al. 2023): the ``count`` odd tokens that look most like an even one join it.

    ``tokens [N, D]`` stand for ``sizes [N]`` patches each. The first is the summary, and stays alone.
    """
    looks = normalize(looks.float(), dim=-1)
    likeness = looks[1::2] @ looks[2::2].T
    order = likeness.amax(dim=1).topk(len(likeness)).indices
    leaving, staying = order[:count], order[count:]
    hosts = likeness.argmax(dim=1).index_select(0, leaving)
    joins = (torch.arange(likeness.shape[1], device=hosts.device)[:, None] == hosts).to(tokens.dtype)
    sums = torch.cat([tokens * sizes[:, None], sizes[:, None]], dim=1)
    odd, even = sums[1::2], sums[2::2]
    sums = torch.cat([sums[:1], even + joins @ odd.index_select(0, leaving), odd.index_select(0, staying)])
    return sums[:, :-1] / sums[:, -1:], sums[:, -1]


class AnswerPhoto(nn.Module):
    """Pixels ``[1, side, side, 3]`` to all that a question needs of them.

    That is the keys and values for each of the question's layers, ``[2 * layers, H, N, D / H]``, and the logarithm of
    the number of patches behind each token, ``[1, N]``.
    """

    def __init__(self, folder: str) -> None:
        super().__init__()
        blip = _load(folder)
        self.standardise = Standardise(constants.OPENAI_CLIP_MEAN, constants.OPENAI_CLIP_STD)
        self.vision: Any = blip.vision_model
        self.gelu = TanhGelu()
        crossings = [layer.crossattention.self for layer in blip.text_encoder.encoder.layer]
        self.readers = nn.ModuleList(part for crossing in crossings for part in (crossing.key, crossing.value))
        self.heads: int = crossings[0].num_attention_heads

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        tokens = self.vision.embeddings(self.standardise(pixels))
        sizes, bias = torch.ones(tokens.shape[1], device=tokens.device), None
        for layer in self.vision.encoder.layers:
            attention = layer.self_attn
            parts = _heads(attention.qkv(layer.layer_norm1(tokens)), 3 * attention.num_heads)
            queries, keys, values = parts.chunk(3, dim=1)
            tokens = tokens + attention.projection(_attend(queries, keys, values, bias))
            merged, sizes = merge(tokens[0], sizes, keys[0].mean(dim=0), MERGED)
            # A merged token draws as much attention as its patches would have.
            tokens, bias = merged[None], sizes.log()[None]
            tokens = tokens + layer.mlp.fc2(self.gelu(layer.mlp.fc1(layer.layer_norm2(tokens))))
        tokens = self.vision.post_layernorm(tokens)
        return torch.cat([_heads(read(tokens), self.heads) for read in self.readers]).float(), sizes.log()[None]


class _Text(nn.Module):
    """A BERT whose layers also attend to something else."""

    def __init__(self, bert: Any) -> None:
        super().__init__()
        self.words = ByteEmbedding(bert.embeddings.word_embeddings.weight.data)
        self.places, self.norm = bert.embeddings.position_embeddings, bert.embeddings.LayerNorm
        self.layers: Any = bert.encoder.layer
        self.heads: int = bert.config.num_attention_heads

    def keys_and_values(self, attention: Any, states: Tensor) -> list[Tensor]:
        return [_heads(part(states), self.heads) for part in (attention.self.key, attention.self.value)]

    def read(
        self, tokens: Tensor, places: Tensor, own_bias: Tensor | None, other: list[Tensor], other_bias: Tensor | None
    ) -> Tensor:
        states = self.norm(self.words(tokens) + self.places(places))
        for index, layer in enumerate(self.layers):
            for attention, (keys, values), bias in (
                (layer.attention, self.keys_and_values(layer.attention, states), own_bias),
                (layer.crossattention, other[2 * index : 2 * index + 2], other_bias),
            ):
                queries = _heads(attention.self.query(states), self.heads)
                states = attention.output(_attend(queries, keys, values, bias), states)
            states = layer.output(gelu(layer.intermediate.dense(states)), states)
        return states


class AnswerQuestion(_Text):
    """A question's tokens ``[1, S]`` and the outputs of ``AnswerPhoto`` to the question's states ``[1, S, D]``."""

    def __init__(self, folder: str) -> None:
        super().__init__(_load(folder).text_encoder)
        for layer in self.layers:
            del layer.crossattention.self.key, layer.crossattention.self.value

    def forward(self, tokens: Tensor, photo: Tensor, sizes: Tensor) -> tuple[Tensor]:
        places = torch.arange(tokens.shape[1], device=tokens.device)
        return (self.read(tokens, places, None, list(photo.split(1)), sizes).float(),)


class AnswerWords(_Text):
    """The chance of each next token, ``[1, T, vocabulary]``, after each of a tree of answers' ``tokens [1, T]``.

    ``follows [T, T]`` is 1 where the row's token is, or comes after, the column's. So answers share their beginnings,
    and none is padded.
    """

    def __init__(self, folder: str) -> None:
        decoder = _load(folder).text_decoder
        super().__init__(decoder.bert)
        self.head = decoder.cls

    def forward(self, tokens: Tensor, follows: Tensor, question: Tensor) -> tuple[Tensor]:
        other = [part for layer in self.layers for part in self.keys_and_values(layer.crossattention, question)]
        states = self.read(tokens, follows.sum(dim=1).long() - 1, (follows - 1) * 1e4, other, None)
        return (self.head(states).float().softmax(dim=-1),)
