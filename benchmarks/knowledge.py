"""Rows a second: scenestore's import of a large edge file, beside LOAD CSV with MERGE on the same Neo4j.

    python benchmarks/cskg_like.py cskg-like.tsv.gz
    python benchmarks/knowledge.py cskg-like.tsv.gz [--slice 200000] [--home FOLDER]

scenestore is timed from the gzipped file to the committed graph, weighing included, into a new store. With
SCENESTORE_NEO4J_URI set, that Neo4j is ERASED and used: run `scripts/test-neo4j PORT --server` on this machine.

The baselines get the file's first rows, parsed and weighed beforehand, with the same constraint, properties and rows
a transaction. "plain" is one statement over one file, and "split" has a file and a statement for each type. Each is
timed on a new store once the server is warm, and on the full graph, where its rows have a source of their own.
"""

import argparse
import csv
import json
import resource
import sys
import tempfile
import time
from collections import defaultdict
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from scenestore import Settings
from scenestore.ingest.knowledge.edges import EdgeMaker, Options
from scenestore.ingest.knowledge.facade import Knowledge
from scenestore.ingest.knowledge.job import ROWS_A_BATCH
from scenestore.ingest.knowledge.lines import Lines
from scenestore.ingest.knowledge.readers import find_layout, rows
from scenestore.reasoning.language import CurrentLanguage, Language
from scenestore.store import schema
from scenestore.store.connection import Graph
from scenestore.store.knowledge import install_knowledge
from scenestore.vocabulary import shipped

LOAD = f"""
LOAD CSV FROM 'FILE' AS row
CALL (row) {{
  MERGE (head:Concept {{id: row[0]}}) ON CREATE SET head.name = row[1]
  MERGE (tail:Concept {{id: row[3]}}) ON CREATE SET tail.name = row[4]
  MERGE (head)-[fact:RELATION {{key: row[0] + ' ' + row[2] + ' ' + row[3] + ' ' + row[5]}}]->(tail)
  ON CREATE SET fact.source = row[5], fact.sentence = row[6], fact.predicates = split(row[7], '|'),
                fact.weight = toFloat(row[8])
}} IN TRANSACTIONS OF {ROWS_A_BATCH["neo4j"]} ROWS
"""
PARTS = 6


def erase(graph: Graph) -> None:
    for found in ("MATCH ()-[x]->()", "MATCH (x)"):
        graph.define(f"{found} CALL (x) {{ DELETE x }} IN TRANSACTIONS")
    schema.open_schema(graph)
    install_knowledge(graph, shipped())
    # A plan made for a graph without edges scans them all for each MERGE, which would cripple the baseline.
    graph.define("CALL db.prepareForReplanning()")


def write_slice(settings: Settings, file: Path, count: int, folder: Path, source: str | None) -> dict[str, list[str]]:
    """The statements of each baseline."""
    lines, edges = Lines(file, settings.max_line_characters), EdgeMaker(Options(source), "", [], Language(settings))
    tables = defaultdict(list)
    for _, row in islice(rows(lines, find_layout(lines)), count):
        for edge in edges(row):
            for relation in (edge.relation, "$(row[2])"):
                tables[relation].append([*edge[:-1], "|".join(edge.predicates or ()), 0.5])
    statements = {}
    for number, (relation, table) in enumerate(tables.items()):
        path = folder / f"{source}-{number}.csv"
        with path.open("w", encoding="utf-8", newline="") as output:
            csv.writer(output).writerows(table)
        statements[relation] = LOAD.replace(":RELATION", f":{relation}").replace("FILE", path.as_uri())
    return {"plain": [statements.pop("$(row[2])")], "split": list(statements.values())}


def baselines(graph: Graph, settings: Settings, file: Path, count: int, folder: Path, empty: bool) -> dict[str, int]:
    rates = {}
    for name in ("plain", "split"):
        statements = write_slice(settings, file, count, folder, None if empty else name)[name]
        for _ in range(2 if empty else 1):
            started = time.perf_counter()
            for statement in statements:
                graph.define(statement)
            rates[f"{name}, {'new store' if empty else 'full graph'}"] = round(count / (time.perf_counter() - started))
            if empty:
                erase(graph)
    print(rates, file=sys.stderr)
    return rates


def ours(graph: Graph, settings: Settings, file: Path) -> dict[str, Any]:
    language = CurrentLanguage(settings)
    install_knowledge(graph, language().vocabulary)
    marks = [(0, time.perf_counter())]
    report = Knowledge(graph, settings, language).import_file(
        file, progress=lambda _, done, total: marks.append((done, time.perf_counter()))
    )
    seconds = time.perf_counter() - marks[0][1]
    ends = [marks[(len(marks) - 1) * part // PARTS] for part in range(PARTS + 1)]
    return {
        "rows": report.found,
        "added": report.added,
        "concepts": schema.totals(graph)["concepts"],
        "seconds": round(seconds, 1),
        "rows a second": round(report.found / seconds),
        "by sixth": [round((b[0] - a[0]) / (b[1] - a[1])) for a, b in pairwise(ends) if a != b],
        "peak Python MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--slice", type=int, default=200_000, help="rows for the baseline")
    parser.add_argument("--home", type=Path, help="a new store to fill and keep")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        settings = Settings.load(home=given.home or Path(scratch, "home"))
        with Graph(settings) as graph:
            schema.open_schema(graph)
            theirs, timed = {}, partial(baselines, graph, settings, given.file, given.slice, Path(scratch))
            if graph.engine == "neo4j":
                erase(graph)
                theirs = timed(empty=True)
            figures = {"engine": graph.engine, **ours(graph, settings, given.file)}
            if theirs:
                theirs |= timed(empty=False)
    for name, rate in theirs.items():
        figures[name] = {"rows a second": rate, "times": round(figures["rows a second"] / rate, 1)}
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
