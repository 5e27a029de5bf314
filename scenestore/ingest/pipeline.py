"""One ingest of one folder, by this process or by workers."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from scenestore.ingest.intake import Intake
from scenestore.ingest.journal import Journal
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
    with Journal(graph, root, report) as journal, ExitStack() as stack:
        if settings.broker:
            # Only an ingest with a broker pays for importing Celery.
            from scenestore.ingest.broker import Broker
            from scenestore.ingest.submit import Submitter

            submitter = Submitter(stack.enter_context(Broker(settings, graph)), journal, graph, settings, progress)
            store, progress = submitter.store, submitter.tend
        else:
            opener = Opener(root, root, graph, settings, journal.started_ns)
            store = Intake(opener, graph, settings, models, enrich, report, progress).store
        with Scan(root, selection, graph, settings, report, progress).wanted() as wanted:
            journal.begin()
            store(wanted)
    return report
