"""One ingest of one folder."""

import time
from collections.abc import Callable
from pathlib import Path

from scenestore.ingest.intake import Intake
from scenestore.ingest.models import Models
from scenestore.ingest.opening import Opener
from scenestore.ingest.report import IngestReport
from scenestore.ingest.scan import Scan, Selection
from scenestore.settings import Settings
from scenestore.store.connection import Graph
from scenestore.store.writing import Enrich


def ingest(
    root: Path,
    selection: Selection,
    graph: Graph,
    settings: Settings,
    models: Models,
    enrich: Enrich,
    progress: Callable[[IngestReport], None],
) -> IngestReport:
    report = IngestReport()
    opener = Opener(root, root, graph, settings, time.time_ns())
    with Scan(root, selection, graph, settings, report, progress).wanted() as wanted:
        Intake(opener, graph, settings, models, enrich, report, progress).store(wanted)
    return report
