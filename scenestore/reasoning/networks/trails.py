"""The three parts of the walker that answer a question about a photo. They run on numpy; training passes torch.

The reader tells the kind of question, the role of each word, and the step that the question asks for. The policy
(after Khan's question-guided walks) scores every way to end a walk. The chance that it takes a step is the share of
the walks through that step, so it looks ahead, and one softmax gives the chances of whole walks. The critic says how
likely an answer is right, which a policy that was trained for reward overstates.
"""

from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np

KINDS = (
    "visible", "walk", "is", "any", "all", "related", "same", "kin", "common", "class", "relatives", "ingredients",
    "equipment", "when", "where",
)  # fmt: skip
NONE, SUBJECT, OTHER, TOPIC = ROLES = range(4)
RELATIONS = (
    "IS_A", "USED_FOR", "CAPABLE_OF", "NOT_CAPABLE_OF", "HAS_A", "HAS_PROPERTY", "RECEIVES_ACTION", "MADE_OF",
    "AT_LOCATION", "PART_OF", "CAUSES", "RELATED_TO", "DESIRES", "NOT_DESIRES", "CREATED_BY",
)  # fmt: skip
# Each relation, and one for all others, forwards and backwards.
STEPS = 2 * (len(RELATIONS) + 1)
# A walk answers with the thing in the photo, with the near end of its fact, or with the far end.
SIGHT, NEAR, FAR = ENDS = range(3)
FEATURES, VERDICT_FEATURES = 43, 4

_NUMBERS = {relation: number for number, relation in enumerate(RELATIONS)}


def step_number(relation: str, backwards: bool) -> int:
    return 2 * _NUMBERS.get(relation, len(RELATIONS)) + backwards


def layer(weights: Mapping[str, Any], name: str, inputs: Any) -> Any:
    return inputs @ weights[name] + weights[f"{name}_bias"]


def read(weights: Mapping[str, Any], words: Any, arrays: ModuleType = np) -> tuple[Any, Any, Any, Any]:
    """Logits of the kinds, the steps, an answer at the far end, and each word's roles, from ``[..., words, D]``."""
    each = layer(weights, "word", words).clip(0)
    before, after = arrays.roll(each, 1, -2), arrays.roll(each, -1, -2)
    each = each + layer(weights, "phrase", arrays.concatenate([before, each, after], -1)).clip(0)
    pooled = arrays.concatenate([each.mean(-2), arrays.amax(each, -2), each[..., 0, :]], -1)
    whole = layer(weights, "whole", pooled).clip(0)
    roles = layer(weights, "role", (each + layer(weights, "context", whole)[..., None, :]).clip(0))
    return layer(weights, "kind", whole), layer(weights, "step", whole), layer(weights, "far", whole)[..., 0], roles


def policy(weights: Mapping[str, Any], features: Any, arrays: ModuleType = np) -> Any:
    """Logits ``[..., trails, ENDS]`` from ``[..., trails, FEATURES + STEPS]``. Giving up has the logit 0."""
    measures = features[..., :FEATURES]
    inputs = arrays.concatenate([features, measures - arrays.amax(measures, -2)[..., None, :]], -1)
    return layer(weights, "end", layer(weights, "choice", layer(weights, "trail", inputs).clip(0)).clip(0))


def critic(weights: Mapping[str, Any], verdicts: Any) -> Any:
    """The logit that each answer is right, from ``[answers, FEATURES + ENDS + VERDICT_FEATURES]``."""
    return layer(weights, "right", layer(weights, "verdict", verdicts).clip(0))[..., 0]
