"""Trains the captioner: first the ranker of subgraphs, then the decoder that words them."""

import random
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from scenestore.reasoning.captions.consensus import shares
from scenestore.reasoning.captions.inputs import (
    END,
    MOST_THINGS,
    SUBSETS,
    UNKNOWN,
    Embed,
    outline_inputs,
    subgraph_inputs,
)
from scenestore.reasoning.captions.mentions import Mentions
from scenestore.reasoning.networks.captioner import CaptionerNetwork
from scenestore.training.captioner.examples import Example, Material, Noise, common_words
from scenestore.training.captioner.scenes import Blend, mentioned
from scenestore.training.captioner.voices import lessons
from scenestore.training.checkpoints import Checkpoint
from scenestore.training.descent import descend

EPOCHS = 8
BATCH = 64
LEARNING_RATE, WEIGHT_DECAY = 3e-3, 0.1
WARM_UP = 0.03
# Details and lessons in an epoch, for each caption.
DETAILS, LESSONS = 0.15, 0.05
# The decoder's words and the consensus's n-grams are those that occur this often.
FEWEST_USES, FEWEST_PHOTOS = 5, 10
LONGEST_SENTENCE = 20
IGNORED = -100

_SUBSET_PLACES = {chosen: place for place, chosen in enumerate(SUBSETS)}


def train_captioner(
    material: Material,
    output: Path,
    *,
    embed: Embed,
    mentions: Mentions,
    epochs: int = EPOCHS,
    seed: int = 0,
    report: Callable[[str], None] = print,
) -> None:
    chance = random.Random(seed)
    course = Course(material, embed, mentions, chance)
    torch.manual_seed(seed)
    network = course.network()
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    run = {name: len(given) for name, given in material._asdict().items()} | {"epochs": epochs, "seed": seed}
    checkpoint = Checkpoint(output, run | {"words": network.settings["words"]}, network=network, optimiser=optimiser)
    for epoch in range(checkpoint.resume(report), epochs):
        chance.seed(seed + epoch)
        torch.manual_seed(seed + epoch)
        means = []
        for losses in (course.ranker_losses(network), course.decoder_losses(network)):
            done = []
            for share, loss in losses:
                progress = (epoch + share) / epochs
                optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(progress / WARM_UP, 1 - progress)
                done.append(descend(optimiser, loss, clip=(network, 1)))
            means.append(sum(done) / len(done))
        checkpoint.keep(epoch + 1)
        report(f"epoch {epoch + 1} of {epochs}: loss {means[0]:.3f} for the ranker, {means[1]:.3f} for the decoder")
    network.save(output, run)
    checkpoint.remove()


class Course:
    """Each epoch's losses, with the share of the epoch that is done. Every epoch draws its own noise."""

    def __init__(self, material: Material, embed: Embed, mentions: Mentions, chance: random.Random) -> None:
        self._material, self._embed, self._mentions, self._chance = material, embed, mentions, chance
        self._noise = Noise(mentions, material.detected, chance)
        self._blend = Blend(material.photos, material.detected, mentions, chance)

    def network(self) -> CaptionerNetwork:
        """An untrained one, whose words start from their label vectors."""
        words = ["<end>", "<unknown>", *common_words(self._examples(), FEWEST_USES)]
        photos = [[" ".join(reading.words) for reading in photo.readings] for photo in self._material.photos]
        common = {gram: share for gram, share in sorted(shares(photos).items()) if share * len(photos) >= FEWEST_PHOTOS}
        vectors = torch.from_numpy(self._embed(words))
        network = CaptionerNetwork(vectors.size(1), words, {gram: round(share, 4) for gram, share in common.items()})
        table = network.decoder.words.weight.data
        axes = (vectors - vectors.mean(0)) @ nn.init.orthogonal_(torch.empty(vectors.size(1), table.size(1)))
        table.copy_(axes / axes.std())
        return network

    def ranker_losses(self, network: CaptionerNetwork) -> Iterator[tuple[float, Tensor]]:
        photos = self._material.photos
        order = [place for place, photo in enumerate(photos) if photo.outline.nodes]
        self._chance.shuffle(order)
        for start in range(0, len(order), BATCH // 2):
            places = order[start : start + BATCH // 2]
            outlines = [self._blend(place) for place in places]
            logits, best, subsets = network.ranker(outline_inputs(outlines, self._embed))
            rates, targets = torch.zeros(logits.shape).numpy(), torch.zeros(subsets.shape).numpy()
            for row, (place, outline, listed) in enumerate(zip(places, outlines, best.tolist(), strict=True)):
                for reading in photos[place].readings:
                    named, share = mentioned(outline, reading, self._mentions), 1 / len(photos[place].readings)
                    rates[row, named] += share
                    if chosen := [listed.index(node) for node in named if node in listed][:MOST_THINGS]:
                        targets[row, _SUBSET_PLACES[tuple(sorted(chosen))]] += share
            alone = binary_cross_entropy_with_logits(logits, torch.from_numpy(rates), reduction="sum") / len(places)
            yield start / len(order), alone + cross_entropy(subsets, torch.from_numpy(targets))

    def decoder_losses(self, network: CaptionerNetwork) -> Iterator[tuple[float, Tensor]]:
        words = {word: place for place, word in enumerate(network.settings["words"])}
        rows = [
            (example.subgraph, [len(words) + at if isinstance(at, int) else words.get(at, UNKNOWN) for at in tokens])
            for example in self._examples()
            if len(tokens := example.tokens()) <= LONGEST_SENTENCE
        ]
        # Sentences of about one length go together, which saves padding and still mixes the voices.
        rows.sort(key=lambda row: len(row[1]) + 3 * self._chance.random())
        batches = [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]
        self._chance.shuffle(batches)
        usual = BATCH * sum(len(tokens) + 1 for _, tokens in rows) / len(rows)
        for step, batch in enumerate(batches):
            longest = max(len(tokens) for _, tokens in batch)
            targets = torch.tensor([[*tokens, END] + [IGNORED] * (longest - len(tokens)) for _, tokens in batch])
            given = subgraph_inputs([subgraph for subgraph, _ in batch], self._embed)
            logits = network.decoder(given, targets.clamp(min=END))
            yield step / len(batches), cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="sum") / usual

    def _examples(self) -> list[Example]:
        captions = [example for photo in self._material.photos for example in self._noise(photo)]
        details = self._material.details
        drawn = self._chance.sample(details, min(len(details), round(DETAILS * len(captions))))
        return [*captions, *drawn, *islice(lessons(self._chance), round(LESSONS * len(captions)))]
