"""Writes an edge file of CSKG's size and shape: its relations, sources, kinds of id, hubs and order.

    python benchmarks/cskg_like.py FILE.tsv.gz [--scale 1]

The names are English words, with the vocabulary's as the hubs. The facts are random.
"""

import argparse
import gzip
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from simplemma.strategies import DefaultDictionaryFactory

from scenestore.reasoning.ontology import Ontology
from scenestore.vocabulary import shipped

HEADER = "id node1 relation node2 node1;label node2;label relation;label relation;dimension source sentence"
# Each pool of nodes is a range of one list, whose first nodes are the hubs.
POOLS = {
    "everyday": (0, 12_000),
    "thesaurus": (0, 70_000),
    "words": (0, 1_790_000),
    "events": (1_790_000, 1_814_000),
    "effects": (1_814_000, 2_090_000),
    "wikidata": (2_090_000, 2_160_000),
    "frames": (2_160_000, 2_175_000),
}
# Source, pool of heads, pool of tails, and thousands of edges by relation: the counts that CSKG's authors give.
PARTS = [
    ("CN", "words", "words", "RelatedTo=1704 FormOf=379 DerivedFrom=325 HasContext=232 Synonym=222 IsA=155"),
    ("CN", "words", "words", "EtymologicallyRelatedTo=32 SimilarTo=30 Antonym=19 MannerOf=13 DefinedAs=2.2"),
    ("CN", "words", "words", "InstanceOf=1.5 Entails=.4 EtymologicallyDerivedFrom=.07 dbpedia/genus=6.5"),
    ("CN", "words", "words", "dbpedia/genre=3.8 dbpedia/language=.9 dbpedia/occupation=1 dbpedia/field=.6"),
    ("CN", "words", "words", "dbpedia/capital=.5 dbpedia/knownFor=.6 dbpedia/influencedBy=1.3"),
    ("CN", "words", "words", "dbpedia/product=.5 dbpedia/leader=.1"),
    ("CN", "everyday", "thesaurus", "UsedFor=42.6 AtLocation=27.8 HasSubevent=25 HasPrerequisite=25 CapableOf=22.7"),
    ("CN", "everyday", "thesaurus", "Causes=17 MotivatedByGoal=9.5 HasProperty=9.5 ReceivesAction=6 HasA=5.5"),
    ("CN", "everyday", "thesaurus", "CausesDesire=4.7 HasFirstSubevent=3.3 HasLastSubevent=2.9 Desires=3.2"),
    ("CN", "everyday", "thesaurus", "NotDesires=2.9 DistinctFrom=3.3 MadeOf=2.8 CreatedBy=.45 NotCapableOf=.33"),
    ("CN", "everyday", "thesaurus", "NotHasProperty=.33 SymbolOf=.004"),
    ("CN|WN", "words", "thesaurus", "IsA=75 PartOf=9"),
    ("WN", "words", "thesaurus", "IsA=12 PartOf=12.6"),
    ("RG", "thesaurus", "thesaurus", "Synonym=1023 Antonym=380"),
    ("AT", "events", "effects", "at:xAttr=133 at:xWant=129 at:xEffect=100 at:xNeed=96 at:xReact=74"),
    ("AT", "events", "effects", "at:xIntent=58 at:oWant=54 at:oEffect=35 at:oReact=31.5"),
    ("VG", "everyday", "everyday", "LocatedNear=152.3 mw:MayHaveProperty=94 CapableOf=19.7"),
    ("WD", "wikidata", "wikidata", "IsA=78 PartOf=10.4 HasContext=6.3 DistinctFrom=5 Antonym=2"),
    ("FNC", "frames", "thesaurus", "fn:HasLexicalUnit=45.7"),
    ("FN", "frames", "frames", "fn:HasLexicalUnit=13.1 HasA=11.4 IsA=1.3 SimilarTo=.6"),
]
# A node's share of the draws goes as 1 / (rank + HUBS). This value gives the largest about 11,000 edges.
HUBS = 80
SENTENCE_SHARE = 0.177
SENSES = ["", "", "", "/n", "/n", "/n", "/v", "/a", "/n/wn/artifact", "/n/wn/animal", "/v/wikt/en_1"]


def nodes(scale: float, random: np.random.Generator) -> list[tuple[str, str]]:
    """Ids and labels, in the order of ``POOLS``."""
    dictionary = DefaultDictionaryFactory().get_dictionary("en")
    english = sorted({word for word in dictionary if word.isascii() and word.isalpha() and word.islower()})
    english = sorted(random.permutation(english).tolist(), key=len)
    hubs = random.permutation(list(shipped().words)).tolist()
    found = {"/c/en/" + name.replace(" ", "_"): name for name in [*hubs, *english]}
    found = dict(list(found.items())[: round(POOLS["thesaurus"][1] * scale)])

    def phrases(lengths: list[int]) -> Iterator[str]:
        while True:
            for length, *picks in zip(
                random.choice(lengths, 10_000).tolist(),
                *(random.random((max(lengths), 10_000)) ** 2 * len(english)).astype(int).tolist(),
                strict=True,
            ):
                yield " ".join(english[pick] for pick in picks[:length])

    for pool, lengths, form in [
        ("words", [1, 1, 1, 2, 2, 3], "/c/en/{word}{sense}"),
        ("events", [3, 4], "at:personx_{word}"),
        ("effects", [1, 2, 3, 4], "at:to_{word}"),
        ("wikidata", [1, 2], "Q{number}"),
        ("frames", [1], "fn:fe:{word}"),
    ]:
        for name in phrases(lengths):
            if len(found) >= round(POOLS[pool][1] * scale):
                break
            sense = SENSES[random.integers(len(SENSES))]
            found[form.format(word=name.replace(" ", "_"), sense=sense, number=len(found))] = name
    return list(found.items())


def lines(scale: float, degrees: dict[str, int]) -> Iterator[str]:
    random = np.random.default_rng(0)
    known = nodes(scale, random)
    predicates = [*Ontology.load().predicates, "next to", "on top of", "to be hit by", "yellow", "holds"]
    turns = dict.fromkeys(POOLS, 0)
    degree = np.zeros(len(known), int)

    def draw(pool: str, count: int, evenly: bool) -> np.ndarray:
        start, end = (round(place * scale) for place in POOLS[pool])
        if evenly:
            # Most heads go through the pool in turn, so that every node has an edge.
            turns[pool] += count
            return start + (np.arange(turns[pool] - count, turns[pool]) * 7919) % (end - start)
        hubs = HUBS * scale
        return start + (hubs * (((end - start) / hubs + 1) ** random.random(count) - 1)).astype(int)

    for source, head_pool, tail_pool, counts in PARTS:
        for relation, thousands in (count.split("=") for count in counts.split()):
            count = max(round(float(thousands) * 1000 * scale), 1)
            heads = draw(head_pool, count, head_pool not in ("everyday", "thesaurus"))
            tails = draw(tail_pool, count, tail_pool == "effects")
            pairs = np.unique(heads * len(known) + tails)
            while (short := count - len(pairs)) > 0:
                pairs = np.union1d(pairs, draw(head_pool, short, False) * len(known) + draw(tail_pool, short, False))
            heads, tails = np.divmod(pairs, len(known))
            degree += np.bincount(np.concatenate([heads, tails]), minlength=len(known))
            id = relation if ":" in relation else f"/r/{relation}"
            for head, tail, chance in zip(heads.tolist(), tails.tolist(), random.random(count).tolist(), strict=True):
                (node1, label1), (node2, label2), label = known[head], known[tail], relation.lower()
                if relation == "LocatedNear":
                    label = "|".join(sorted(random.choice(predicates, 1 + int(chance**4 * 6), replace=False)))
                sentence = f"[[{label1}]] is {label} [[{label2}]]" if "CN" in source and chance < SENTENCE_SHARE else ""
                cells = f"{node1}\t{id}\t{node2}\t{label1}\t{label2}\t{label}\t\t{source}\t{sentence}"
                yield f"{node1}-{id}-{node2}-0000\t{cells}\n"
    degrees |= {"nodes": int((degree > 0).sum()), "largest degree": int(degree.max())}


def generate(path: Path, scale: float = 1) -> dict[str, int]:
    shape: dict[str, int] = {}
    rows = sorted(lines(scale, shape))
    with gzip.open(path, "wt", encoding="utf-8", compresslevel=1) as file:
        file.write(HEADER.replace(" ", "\t") + "\n")
        file.writelines(rows)
    return {"rows": len(rows), **shape}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--scale", type=float, default=1, help="of the edges and of the nodes")
    given = parser.parse_args()
    print(json.dumps(generate(given.file, given.scale)))
