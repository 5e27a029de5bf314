"""One search: joins what the graph holds, what the knowledge says and how well each photo's vector fits."""

import math
from collections.abc import Callable
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from scenestore.encoders.text import PhotoTextEncoder
from scenestore.features import Floats
from scenestore.reasoning import situations
from scenestore.reasoning.evidence import Evidence, Fact, Found, Match, Results
from scenestore.reasoning.matching import MISSING_THING, SEARCH, Claim, Matcher
from scenestore.reasoning.ontology import Ontology
from scenestore.reasoning.query import Query, Wanted, grammar
from scenestore.reasoning.situations import Situation, sigmoid
from scenestore.settings import Settings
from scenestore.store import files
from scenestore.store.connection import Graph
from scenestore.store.vectors import Photos, VectorIndex
from scenestore.vocabulary import concept_id, plain, shipped, stems

# A description fits a photo at even odds from this cosine up: a little under SigLIP 2's own 0.15,
# since searches are shorter than its captions. None of these settings is fitted.
FIT, FIT_SHARPNESS = 0.11, 100
# When the graph leads, the vector moves a match's log odds by this share of its own, and by no more than the limit.
VECTOR_SHARE, VECTOR_LIMIT = 0.3, 1.5
# When the vector leads, a thing that the graph lacks costs this share of its log chance.
GRAPH_SHARE = 0.15
# A search of more parts than this is a description: the graph seldom has all of them.
MOST_PARTS = 3


class Part(NamedTuple):
    """One requirement: its claim in each photo that bears on it, and in all others."""

    claims: dict[str, Claim]
    otherwise: Claim
    # A count or a negation, which the vector knows nothing of.
    strict: bool = False

    def scores(self, ids: list[str]) -> Floats:
        return np.array([self.claims.get(id, self.otherwise).score for id in ids], np.float32)


class Ranking(NamedTuple):
    reading: str
    ids: list[str]
    scores: Floats
    # The claims behind the photo at a place in ``ids``.
    reasons: Callable[[int], list[Claim]]


class Searcher:
    def __init__(self, graph: Graph, settings: Settings) -> None:
        self._graph = graph
        self._index = VectorIndex(graph, settings.home / "index", settings.models)
        self._text = PhotoTextEncoder(settings)
        self.encode = lru_cache(maxsize=256)(lambda text: self._text.encode([plain(text)]))

    def __call__(self, query: Query, ontology: Ontology, limit: int, min_score: float, image: str | None) -> Results:
        matcher = Matcher(self._graph, ontology, image)
        photos = self._index.photos().only(image) if image else self._index.photos()
        phrases = [" ".join(query.topic), " ".join(query.rest + query.depicts)]
        asks_beyond = (query.rest or query.depicts or query.unnamed) and "not" not in query.rest
        if query.unnamed and (part := self._by_trait(query, matcher)):
            ranking = self._by_parts(query, f"something: {phrases[0]}", [part], photos, graph_leads=True)
        elif (
            asks_beyond and (query.rest or query.things) and (found := situations.find_situations(self._graph, phrases))
        ):
            ranking = self._by_situations(query, found, matcher, photos)
        else:
            size = len(query.depicts) + sum(1 + len(one.attributes) for top in query.things for one in top.everything())
            graph_leads = bool(query.things) and not query.rest and size <= MOST_PARTS
            if graph_leads and not any(map(_is_strict, query.things)):
                # No nudge of the vector could lift a fainter object to the wanted score.
                least = min_score / (min_score + (1 - min_score) * math.exp(VECTOR_LIMIT))
                matcher = Matcher(self._graph, ontology, image, least)
            parts = [_thing_part(thing, matcher) for thing in query.things]
            parts += [Part(*matcher.depicting(name)) for name in query.depicts]
            read = [
                *map(str, query.things),
                *query.depicts,
                *[f"looks like \u201c{query.text}\u201d"] * (not graph_leads),
            ]
            ranking = self._by_parts(query, "; ".join(read), parts, photos, graph_leads)
        return self._results(ranking, limit, min_score)

    def _by_parts(self, query: Query, read: str, parts: list[Part], photos: Photos, graph_leads: bool) -> Ranking:
        ids, seen = photos.ids, photos.seen
        similarities = photos.similarities(self.encode(query.text)) if seen.any() else np.zeros((len(ids), 1))
        fit = FIT_SHARPNESS * (similarities[:, 0] - FIT)
        strict, loose = (
            reduce(np.multiply, (part.scores(ids) for part in parts if part.strict == is_strict), np.ones_like(fit))
            for is_strict in (True, False)
        )
        by_graph = (strict * loose).clip(1e-9, 1 - 1e-6)
        if graph_leads:
            nudge = (
                VECTOR_LIMIT * np.tanh(VECTOR_SHARE * fit / VECTOR_LIMIT) * seen * (not any(p.strict for p in parts))
            )
            scores = sigmoid(np.log(by_graph / (1 - by_graph)) + nudge)
        else:
            by_vector = strict * sigmoid(fit + GRAPH_SHARE * np.log(loose.clip(1e-9)))
            # With no vector, only a search that the graph understood whole can be judged.
            scores = np.where(seen, by_vector, 0 if query.rest or not parts else by_graph)

        def reasons(place: int) -> list[Claim]:
            claims = [part.claims.get(ids[place], part.otherwise) for part in parts]
            likeness = Claim(1, f"the photo as a whole fits the words ({sigmoid(fit[place]):.2f})")
            return [likeness, *claims] if seen[place] and not graph_leads else claims

        return Ranking(read, ids, scores, reasons)

    def _by_trait(self, query: Query, matcher: Matcher) -> Part | None:
        """Things that the knowledge says are for, can do or have what is asked: "something to sit on"."""
        asked = _gist(query.topic)
        reasons: dict[str, tuple[Fact, ...]] = {
            row["thing"]: (
                Fact(subject=row["thing"], relation=plain(row["relation"]), object=row["trait"], key=row["key"]),
            )
            for row in self._graph.read(SEARCH["traits"], concepts=list(map(concept_id, shipped().words)))
            if asked and _gist(row["trait"].split()) == asked
        }
        best = {image: max(claims, key=lambda claim: claim.score) for image, claims in matcher.named(reasons).items()}
        claims = {
            image: claim & Claim(1, f"which is {claim.facts[-1].relation} {claim.facts[-1].object}")
            for image, claim in best.items()
        }
        return Part(claims, Claim(MISSING_THING)) if reasons else None

    def _by_situations(self, query: Query, found: list[Situation], matcher: Matcher, photos: Photos) -> Ranking:
        ids, seen, prompts = photos.ids, photos.seen, situations.prompts(found)
        similarities = photos.similarities(self._text(prompts)) if seen.any() else np.zeros((len(ids), len(prompts)))
        asked = [thing for thing in query.things if thing.names != [found[0].goal]]
        needs = {name: Part(*matcher.photos(Wanted([name]))) for name in {name for one in found for name in one.needed}}
        parts = [
            needs[name]
            if (name := thing.names[0]) in needs and thing == Wanted([name])
            else _thing_part(thing, matcher)
            for thing in asked
        ]
        presence = {name: _presence(part.scores(ids)) for name, part in needs.items()}
        chances = situations.chances(found, similarities) * seen[:, None]
        for column, situation in enumerate(found):
            for name in situation.needed:
                chances[:, column] *= presence[name]
        # What the question and a situation both need is counted once.
        scores = reduce(np.minimum, (_presence(part.scores(ids)) for part in parts), chances.max(axis=1, initial=0))

        def reasons(place: int) -> list[Claim]:
            best = found[int(chances[place].argmax())]
            text = f"looks like {best.name} rather than {' or '.join(best.harmless)}, and that can mean {best.goal}"
            required = [*parts, *(needs[name] for name in best.needed)]
            return [Claim(1, text, (), best.facts), *(part.claims.get(ids[place], part.otherwise) for part in required)]

        read = "; ".join([*map(str, asked), f"any of {len(found)} situations that can mean {found[0].goal}"])
        return Ranking(read, ids, scores, reasons)

    def _results(self, ranking: Ranking, limit: int, min_score: float) -> Results:
        results = Results()
        results.reading = ranking.reading
        order = [place for place in np.argsort(-ranking.scores, kind="stable") if ranking.scores[place] >= min_score]
        # The index may still list a photo that has since been dropped, so a page of paths can come up short.
        while order and (room := limit - len(results)):
            page, order = order[:room], order[room:]
            paths = files.paths(self._graph, [ranking.ids[place] for place in page])
            results += [
                _match(id, paths[id], float(ranking.scores[place]), ranking.reasons(place))
                for place in page
                if (id := ranking.ids[place]) in paths
            ]
        return results


def _thing_part(thing: Wanted, matcher: Matcher) -> Part:
    return Part(*matcher.photos(thing), _is_strict(thing))


def _is_strict(thing: Wanted) -> bool:
    return any(one.negated or one.count for one in thing.everything())


def _presence(scores: Floats) -> Floats:
    """A situation that fits the photo speaks for its own things, so a faint box is enough."""
    return scores**0.25 * (scores > MISSING_THING) + 0.1 * (scores <= MISSING_THING)


def _gist(words: list[str]) -> set[str]:
    return {stems(word) for word in words if word not in grammar()["fillers"]}


def _match(id: str, path: str, score: float, claims: list[Claim]) -> Match:
    text = "; ".join(dict.fromkeys(claim.text for claim in claims if claim.text)) or "nothing in the graph matches"
    rows = {row["id"]: row for claim in claims for row in claim.objects}
    objects = [
        Found(id=row["id"], name=row["name"], score=row["score"], box=None if None in row["box"] else row["box"])
        for row in rows.values()
    ]
    facts = list(dict.fromkeys(fact for claim in claims for fact in claim.facts))
    evidence = Evidence(text=f"{text[0].upper()}{text[1:]}.", objects=list(rows), facts=facts)
    return Match(id=id, path=path, score=score, evidence=evidence, objects=objects)
