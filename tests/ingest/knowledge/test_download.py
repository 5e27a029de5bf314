"""Downloading CSKG, from a server on this machine."""

import gzip
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from scenestore.errors import InputError
from scenestore.ingest.knowledge.download import download_cskg
from scenestore.ingest.knowledge.facade import Knowledge
from scenestore.reasoning.language import CurrentLanguage
from scenestore.settings import Settings

WHOLE = gzip.compress(b"id\tnode1\trelation\tnode2\tsource\n1\t/c/en/saw\t/r/IsA\t/c/en/tool\tCN\n")


@pytest.fixture
def serve(tmp_path):
    """Gives the settings for a server that sends these answers in turn: status, body, and the length it claims."""
    answers = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, length = answers.pop(0)
            self.send_response(status)
            self.send_header("Content-Length", str(length or len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        settings = Settings(cache=tmp_path, cskg_url=f"http://127.0.0.1:{server.server_port}/cskg.tsv.gz?download=1")
        yield lambda *given: answers.extend(given) or settings
        server.shutdown()


def test_cskg_is_downloaded_once_with_progress_and_imported(knowledge, graph, serve):
    settings, told = serve((200, WHOLE, None)), []
    knowledge = Knowledge(graph, settings, CurrentLanguage(settings))
    assert knowledge.import_cskg(progress=lambda *step: told.append(step)).added == 1
    assert ("Downloading CSKG", len(WHOLE), len(WHOLE)) in told and told[-1] == ("Importing cskg.tsv.gz", 1, 1)
    assert knowledge.import_cskg().unchanged == 1


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((404, b"", None), "404"),
        ((200, WHOLE[:30], len(WHOLE)), "Cannot download"),
        ((200, WHOLE[:-4], None), "not a whole"),
        ((200, b"<html>Sign in</html>", None), "not a whole"),
        ((200, gzip.compress(b"another file"), None), "header"),
    ],
    ids=range(5),
)
def test_a_cut_or_wrong_download_is_not_kept(serve, tmp_path, answer, cause):
    settings = serve(answer, (200, WHOLE, None))
    with pytest.raises(InputError, match=cause):
        download_cskg(settings, lambda *_: None)
    assert [path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".lock"] == []
    assert download_cskg(settings, lambda *_: None).read_bytes() == WHOLE
