"""``SceneStore``, the one front door."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from PIL import Image

from scenestore.errors import InputError, MissingFolderError, NotFoundError
from scenestore.ingest import imports, pictures
from scenestore.ingest.knowledge import predict
from scenestore.ingest.knowledge.facade import Knowledge
from scenestore.ingest.models import Models
from scenestore.ingest.pipeline import ingest
from scenestore.ingest.refresh import refresh
from scenestore.ingest.report import IngestReport
from scenestore.ingest.scan import Selection
from scenestore.ingest.uploads import Uploads
from scenestore.paths import to_text
from scenestore.reasoning import browsing
from scenestore.reasoning.answers.guess import Photo
from scenestore.reasoning.evidence import Results
from scenestore.reasoning.examples import Examples, examples
from scenestore.reasoning.gazetteer import Gazetteer
from scenestore.reasoning.language import CurrentLanguage, Language
from scenestore.reasoning.search import Page, Searcher
from scenestore.scene import LIKELY, Scene
from scenestore.settings import Settings
from scenestore.store import console, files, premises, reading, schema
from scenestore.store.connection import Graph
from scenestore.store.console import Table
from scenestore.store.index import UNSAVED_PHOTOS
from scenestore.store.knowledge import install_knowledge
from scenestore.store.rows import Rows
from scenestore.training.datasets import read_scenes
from scenestore.vocabulary import split_words

if TYPE_CHECKING:
    from scenestore.alerts.facade import Alerts
    from scenestore.ingest.corrections import Corrections
    from scenestore.ingest.exports import Exports
    from scenestore.painting.facade import Painter
    from scenestore.reasoning.answers.answer import Answer
    from scenestore.reasoning.answers.answerer import Answerer
    from scenestore.reasoning.captions.captioner import Caption, Captioner
    from scenestore.reasoning.networks.pyg import Data

Place = str | os.PathLike[str]
MOST_RESULTS = 1000
FURTHEST_RESULT = 10_000
MOST_CHOICES = 32


def absolute(path: Place) -> Path:
    """Links are kept as they are: a mount point's own name is what a user knows."""
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100


def _page(limit: int, min_score: float, fold: bool, offset: int = 0) -> Page:
    if not (1 <= limit <= MOST_RESULTS and 0 <= min_score <= 1):
        raise InputError(
            f"The limit must be 1 to {MOST_RESULTS:,} and the score 0 to 1, but got {limit} and {min_score}."
        )
    if not 0 <= offset <= FURTHEST_RESULT:
        raise InputError(f"The offset must be 0 to {FURTHEST_RESULT:,}, but got {offset}. Narrow the search.")
    return Page(limit, min_score, fold, offset)


def _selection(include: Iterable[str], exclude: Iterable[str]) -> Selection:
    return Selection(*((given,) if isinstance(given, str) else tuple(given) for given in (include, exclude)))


class SceneStore:
    """A store of scenes, in the folder ``home`` or on the Neo4j that the settings name. Threads may share one.

    Keywords override the settings of the same name::

        with SceneStore() as store:
            store.ingest("~/Pictures")
            for match in store.search("a person riding a horse"):
                print(match.path, match.score, match.evidence)
    """

    def __init__(self, home: Place | None = None, **settings: Any) -> None:
        self.settings = Settings.load(home=home, **settings)
        self._language = CurrentLanguage(self.settings)
        self._models = Models(self.settings)
        vocabulary = self.language.vocabulary
        self._graph = Graph(self.settings)
        self.knowledge = Knowledge(self._graph, self.settings, self._language, self.enrich)
        try:
            schema.open_schema(self._graph)
            if schema.state(self._graph)["knowledge"] is None:
                install_knowledge(self._graph, vocabulary)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._graph.close()

    @property
    def language(self) -> Language:
        """The vocabulary and ontology in force. It is another object once the user's files have changed."""
        return self._language()

    def ingest(
        self,
        folder: Place,
        progress: Callable[[IngestReport], None] = lambda _: None,
        include: Iterable[str] = (),
        exclude: Iterable[str] = (),
    ) -> IngestReport:
        """Store the photos and videos of a folder, a zip or a tar file, or one. Those stored cost no inference.

        With the setting ``broker``, workers do the work, and this waits until every file is accounted for.
        """
        return self._ingest(absolute(folder), _selection(include, exclude), self.settings, progress)

    def watch(
        self,
        folder: Place,
        progress: Callable[[IngestReport], None] = lambda _: None,
        include: Iterable[str] = (),
        exclude: Iterable[str] = (),
    ) -> Iterator[IngestReport]:
        """Ingest a folder, and again whenever its files have changed. It yields each report, and never ends."""
        from scenestore.ingest.watch import changes

        selection = _selection(include, exclude)
        with self.alerts.following(standby=True):
            for turn, _ in enumerate(changes(absolute(folder), selection, self.settings)):
                try:
                    yield self._ingest(absolute(folder), selection, self.settings, progress)
                except MissingFolderError:
                    if not turn:
                        raise

    def forget(self, path: Place, dry_run: bool = False) -> dict[str, int]:
        """Remove the files at or under a path from the store, and the photos that no other file holds."""
        from scenestore.ingest.forget import forget

        counts = forget(self._graph, self.settings, path, dry_run)
        if counts["photos"] and not dry_run:
            # The indexes hold copies of their vectors and words.
            self._searcher.prepare()
        return counts

    def work(self, mounts: Mapping[Place, Place] | None = None, name: str | None = None) -> None:
        """Work for the setting ``broker`` until stopped. ``mounts`` maps the store's folders to this machine's."""
        from scenestore.ingest.worker import work

        places = {Path(there): absolute(here) for there, here in (mounts or {}).items()}
        with self.alerts.following(standby=True):
            work(self._graph, self.settings, self._models, self._language, places, name)

    def activity(self) -> dict[str, Any]:
        """The latest ingests with their progress and failures, and the workers, wherever they run."""
        from scenestore.store.runs import activity

        return activity(self._graph)

    def backup(self, file: Place, progress: Callable[[int, int], None] = lambda *_: None) -> dict[str, int]:
        """Write the whole store to one file."""
        from scenestore.ingest.backup import backup

        return backup(self._graph, self.settings, absolute(file), progress)

    def restore(self, file: Place, progress: Callable[[int, int], None] = lambda *_: None) -> dict[str, int]:
        """Add to this store all that ``backup`` wrote to a file."""
        from scenestore.ingest.restore import restore

        counts = restore(self._graph, self.settings, absolute(file), self._take_up_changes, progress)
        self._searcher.prepare()
        return counts

    @cached_property
    def corrections(self) -> "Corrections":
        """The user's changes to scenes, and verdicts on search results."""
        from scenestore.ingest.corrections import Corrections

        return Corrections(self._graph, self.settings, self._take_up_changes)

    @cached_property
    def alerts(self) -> "Alerts":
        """Standing queries, and the events that they raise."""
        from scenestore.alerts.facade import Alerts

        check_text = partial(self._check_text, what="alert", example="what to watch for, such as: a dog")
        return Alerts(self._graph, self.settings, lambda: self._searcher, check_text)

    @cached_property
    def painter(self) -> "Painter":
        """Layouts and pictures from graphs."""
        from scenestore.painting.facade import Painter

        return Painter(self._graph, self.settings, self._language, self._searcher, self._check_text, _page)

    def refresh(self, progress: Callable[[int, int], None] = lambda *_: None) -> int:
        """Bring stored scenes up to date with the words, ontology, networks, rules and knowledge. No photo is read."""
        enricher = self._take_up_changes().enricher
        composed = refresh(self._graph, self.settings, self._models, enricher, progress)
        enriched = enricher.catch_up(self._graph, lambda done, total: progress(composed + done, composed + total))
        self._index_if(composed + enriched)
        return composed + enriched

    def enrich(self, progress: Callable[[int, int], None] = lambda *_: None) -> int:
        """The part of ``refresh`` that needs no model: run the rules again where they or the knowledge changed."""
        done = self._take_up_changes().enricher.catch_up(self._graph, progress)
        self._index_if(done)
        return done

    def search(
        self,
        text: str,
        limit: int = 50,
        min_score: float = LIKELY,
        image: str | None = None,
        fold: bool = True,
        offset: int = 0,
    ) -> Results:
        """The photos that match, best first. With ``image``, a photo's id, only that one is scored.

        ``fold`` lists near copies as one result, and ``offset`` passes over that many results.
        """
        text = self._check_text(text, "search", "what to look for, such as: a dog")
        page = _page(limit, min_score, fold, offset)
        if image is not None and not files.paths(self._graph, [image]):
            raise NotFoundError(f"The store has no photo with the id {image}.")
        return self._searcher.search(text, page, image)

    def search_graph(
        self, graph: Mapping[str, Any], limit: int = 50, min_score: float = LIKELY, fold: bool = True
    ) -> Results:
        """The photos that hold a scene line's objects, attributes and relations. Its boxes may be left out."""
        scene = imports.sketch(graph, self.language, self.settings.max_objects)
        return self._searcher.holding(scene, _page(limit, min_score, fold))

    def similar(
        self, photo: Place, by: str = "look", limit: int = 50, min_score: float = LIKELY, fold: bool = True
    ) -> Results:
        """Other photos like a stored one, by their ``look`` or by their ``graph``."""
        if by not in ("look", "graph"):
            raise InputError(f"Photos are compared by look or by graph, but got {by!r}.")
        return self._searcher.like(self.scene(photo), by, _page(limit, min_score, fold))

    def ask(self, question: str, photo: Place | None = None, choices: Sequence[str] = ()) -> "Answer":
        """Answer a question about a photo, or without one about the archive."""
        question = self._check_text(question, "question", "one, such as: is there a dog?")
        if isinstance(choices, str) or len(choices) > MOST_CHOICES or (choices and photo is None):
            raise InputError(f"Choices are a list of up to {MOST_CHOICES} answers, for a question about one photo.")
        choices = [self._check_text(choice, "choice", "an answer, such as: a dog") for choice in choices]
        return self.answerer(question, None if photo is None else self.photo(photo), choices)

    def caption(self, photo: Place, style: str = "short") -> "Caption":
        """Put a photo into words: ``short``, ``full``, or with ``commonsense``."""
        return self._captioner(self.photo(photo), style)

    def alt_texts(self, ids: Sequence[str]) -> dict[str, str]:
        """A quick caption for each of these photos, from its graph alone."""
        scenes = reading.read_scenes(self._graph, ids)
        return dict(zip(scenes, self._captioner.quick_for_all(scenes.values()), strict=True))

    def warm_up(self) -> None:
        """Do now what the first searches would wait for: index the scenes, load the models and read the knowledge."""
        self._searcher.prepare()
        self._searcher.warm_up()

    def scene(self, photo: Place) -> Scene:
        """The scene of a photo, given its id, its path, or the end of its path. A frame is ``a.mp4@12.5``."""
        name = to_text(photo)
        for id in itertools.chain([name], files.find(self._graph, name, to_text(absolute(photo)))):
            if scene := reading.read_scenes(self._graph, [id]).get(id):
                return scene
        raise NotFoundError(f"The store has no photo {name}. To add it, run: scenestore ingest FOLDER")

    def line(self, scene: Scene) -> dict[str, Any]:
        """A stored scene as a scene line, with each object's ``is_a`` and the scene's ``inferred`` edges.

        Inferred objects follow the others.
        """
        line, vocabulary = scene.to_line(), self.language.vocabulary
        line["objects"] += reading.read_inferred_objects(self._graph, scene.id)
        for thing in line["objects"]:
            thing["is_a"] = vocabulary.is_a(thing["name"])
        return line | {"inferred": reading.read_inferred(self._graph, scene.id)}

    def photos(self, offset: int = 0, limit: int = 100) -> dict[str, str]:
        """A page of the photos' ids and paths."""
        ids = reading.list_ids(self._graph, offset, limit)
        paths = files.paths(self._graph, ids)
        return {id: paths[id] for id in ids if id in paths}

    def __len__(self) -> int:
        return reading.count_scenes(self._graph)

    def scenes(self) -> Iterator[Scene]:
        for ids in reading.all_ids(self._graph):
            yield from reading.read_scenes(self._graph, ids).values()

    def graphs(self) -> Iterator["Data"]:
        """Every scene as a PyTorch Geometric ``Data``."""
        from scenestore.encoders.text import LabelEncoder
        from scenestore.reasoning.networks.data import to_data

        embed = LabelEncoder(self.settings)
        return (to_data(scene, embed) for scene in self.scenes())

    def import_scenes(
        self, file: Place, photos: Place | None = None, progress: Callable[[int, int], None] = lambda *_: None
    ) -> dict[str, int]:
        """Store the scenes of a file: scene lines, Visual Genome, GQA or COCO. A file with a fault stores nothing.

        Their photos are looked for in ``photos``, by default the file's own folder.
        """
        path = absolute(file)
        folder = path.parent if photos is None else absolute(photos)
        if photos is not None and not folder.is_dir():
            raise InputError(f"{to_text(folder)} is not a folder. Name the folder that holds the photos.")
        total = imports.check_scenes(read_scenes(path), self.settings.max_objects)
        done = stored = 0
        with self.alerts.following():
            for count, new in imports.import_scenes(self._graph, read_scenes(path), folder, self._take_up_changes()):
                done, stored = done + count, stored + new
                progress(done, total)
        self._index_if(stored)
        return {"found": total, "added": stored, "unchanged": total - stored}

    def predict_facts(self, words: Iterable[str], limit: int = 1, keep: bool = False) -> list[predict.Predicted]:
        """Plausible facts that the graph lacks about each word. ``keep`` stores them, and enriches scenes with them."""
        concepts = self.language.concepts
        given = [words] if isinstance(words, str) else words
        facts = [fact for word in given for fact in predict.predict(self._graph, concepts, word, limit)]
        if keep and facts:
            self._take_up_changes()
            predict.keep(self._graph, facts)
            self.enrich()
        return facts

    def thumbnail(self, id: str) -> Path:
        """A small upright JPEG of a photo."""
        return pictures.thumbnail(self._graph, self.settings, id)

    def clip_file(self, id: str) -> Path:
        """The video file that a frame came from."""
        return pictures.clip_file(self._graph, id)

    def draw(self, scene: Scene, min_score: float = LIKELY) -> Image.Image:
        """The scene's boxes on its photo, or on grey if it was imported without one."""
        picture = self.photo(scene.id).picture
        return pictures.draw(scene, picture() if picture else None, min_score)

    def cypher(self, query: str, /, **parameters: Any) -> Rows:
        """Stream the rows of a read-only query."""
        return self._graph.query(query, parameters)

    def console(self, text: str, parameters: Mapping[str, Any]) -> Table:
        """A read-only query within the console's limits: its rows, and the nodes, edges and photos in them."""
        return console.answer(self._graph, self.settings, text, parameters)

    def outline(self) -> dict[str, Any]:
        """The graph's labels and edge types with their properties, its types of facts, and the cookbook."""
        return console.outline(self._graph)

    def why(self, photo: Place, key: str) -> premises.Step:
        """An edge of a photo's scene, with the chain of its premises."""
        return premises.chain(self._graph, self.scene(photo).id, key)

    def whereabouts(self, photo: Place) -> dict[str, Any]:
        """A photo's ``files``, and the ``town`` nearest to where it was taken."""
        scene, town = self.scene(photo), None
        found = [row for row in files.copies(self._graph, [scene.id]).get(scene.id, []) if row["path"]]
        if scene.latitude is not None and scene.longitude is not None:
            town = Gazetteer(self.settings.cache).nearest(scene.latitude, scene.longitude)
        listed = [{name: row[name] for name in ("path", "size", "offline")} for row in found]
        return {"files": listed, "town": town and town.label}

    def examples(self) -> Examples:
        """Searches that this archive has photos for, and its commonest things."""
        return examples(self._searcher.index().columns, self.language.vocabulary)

    def concepts(self, start: str, limit: int = 20) -> list[browsing.Named]:
        """The concepts whose names start so."""
        return browsing.starting_with(self._graph, self.language.vocabulary, start, limit)

    def concept(self, word: str, limit: int = 20) -> browsing.Concept:
        """A concept by word or id, with some of its photos and up to ``limit`` facts of each type."""
        return browsing.concept(self._graph, self.language.vocabulary, word, limit)

    @cached_property
    def exports(self) -> "Exports":
        """Results as CSV, scene lines, XMP sidecars or a report."""
        from scenestore.ingest.exports import Exports

        return Exports(self._graph, self.settings)

    @cached_property
    def uploads(self) -> Uploads:
        """Photos to keep in the store's own folder. Workers may not see that, so this process ingests them."""
        here = self.settings.model_copy(update={"broker": None})
        return Uploads(self.settings, lambda folder, progress: self._ingest(folder, Selection(), here, progress))

    def status(self) -> dict[str, Any]:
        language, settings = self.language, self.settings
        self._models.use(language.vocabulary, language.ontology)
        return {
            "home": to_text(settings.home),
            "engine": self._graph.engine,
            "format": schema.FORMAT,
            **schema.totals(self._graph),
            "to_refresh": reading.count_stale(self._graph, self._models.recipe, settings.models),
            "to_enrich": language.enricher.count_behind(self._graph),
            "rules": ", ".join(rule.name for rule in language.enricher.rules),
            "rules_folder": to_text(settings.rules_folder),
            "words": len(language.vocabulary.phrases()),
            "words_file": to_text(settings.words_file),
            "models": settings.models.split(),
            "unsupported_axioms": list(language.ontology.unsupported),
        }

    @cached_property
    def _searcher(self) -> Searcher:
        return Searcher(self._graph, self.settings, self._language)

    @cached_property
    def answerer(self) -> "Answerer":
        """What ``ask`` calls, for those who train or measure it."""
        from scenestore.reasoning.answers.answerer import Answerer

        return Answerer(
            self._graph, self.settings, self._language, self._searcher, lambda scene: self._captioner.quick(scene)
        )

    @cached_property
    def _captioner(self) -> "Captioner":
        from scenestore.reasoning.captions.captioner import Captioner

        return Captioner(self._graph, self.settings, self._language, self._searcher.texts.photo)

    def _ingest(
        self, root: Path, selection: Selection, settings: Settings, progress: Callable[[IngestReport], None]
    ) -> IngestReport:
        enricher = self._take_up_changes().enricher
        with self.alerts.following():
            report = ingest(root, selection, self._graph, settings, self._models, enricher, progress)
        self._index_if(report.added)
        return report

    def _check_text(self, text: str, what: str, example: str) -> str:
        if len(text) > (most := self.settings.max_question_characters):
            raise InputError(f"The {what} has {len(text):,} characters, past the limit of {most:,}. Shorten it.")
        if not split_words(text):
            raise InputError(f"The {what} has no words. Type {example}")
        return text.encode(errors="replace").decode()

    def photo(self, photo: Place) -> Photo:
        """A photo's scene, with its features and a way to read its pixels."""
        scene = self.scene(photo)
        sighting = reading.read_sightings(self._graph, [scene.id]).get(scene.id)
        features = sighting.features if sighting and sighting.models == self.settings.models else None
        has_file = any(copy["path"] for copy in files.copies(self._graph, [scene.id]).get(scene.id, []))
        return Photo(scene, features, (lambda: Image.open(self.thumbnail(scene.id))) if has_file else None)

    def _index_if(self, changed: int) -> None:
        """After a long job, the first search should not have to read all that it stored."""
        if changed >= UNSAVED_PHOTOS:
            self._searcher.prepare()

    def _take_up_changes(self) -> Language:
        """Put the user's files into force. If one is broken, raise and change nothing."""
        language = self.language
        language.enricher.check(self._graph)
        self._models.use(language.vocabulary, language.ontology)
        install_knowledge(self._graph, language.vocabulary)
        return language
