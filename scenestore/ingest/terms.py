"""All that a stored scene depends on beside its photo. An ingest and its workers must agree on it."""

import hashlib
from collections.abc import Callable
from importlib.metadata import version

from scenestore.ingest.compose import recipe
from scenestore.reasoning.language import Language
from scenestore.settings import Settings
from scenestore.store.rules import read_rules

Terms = dict[str, str]

_REFUSALS = {
    "version": "it is scenestore {mine}, and the ingest is {theirs}. Install the same version",
    "models": "it has the model {mine}, and the store is being filled by {theirs}. Give it the ingest's model settings",
    "tiles": "it has tiles {mine}, and the ingest has them {theirs}. Give --tiles to both or to neither",
    "recipe": (
        "its words, ontology, networks or limit of objects differ from the ingest's. "
        "Give it the same words.txt (SCENESTORE_WORDS) and settings"
    ),
    "rules": "its rules differ from the ingest's. Give it the same rules folder (SCENESTORE_RULES)",
}


class CurrentTerms:
    """Follows the user's files, which may be edited in the middle of an ingest."""

    def __init__(self, settings: Settings, language: Callable[[], Language]) -> None:
        self._settings, self._language = settings, language
        self._latest: tuple[Language, Terms] | None = None

    def __call__(self) -> tuple[Language, Terms]:
        settings, language = self._settings, self._language()
        if not self._latest or self._latest[0] is not language:
            rules = read_rules(settings.rules_folder, must_exist=bool(settings.rules))
            terms = {
                "version": version("scenestore"),
                "models": settings.models,
                "tiles": "on" if settings.tiles else "off",
                "recipe": recipe(settings, language.vocabulary),
                "rules": hashlib.sha256(repr([(rule.name, rule.text) for rule in rules]).encode()).hexdigest()[:16],
            }
            self._latest = language, terms
        return self._latest


def disagreement(mine: Terms, theirs: Terms) -> str | None:
    """Why a worker with ``mine`` cannot work for an ingest with ``theirs``, and what to do."""
    for name, refusal in _REFUSALS.items():
        if mine[name] != theirs.get(name):
            own, other = mine[name].split(), theirs.get(name, "").split()
            odd = [", ".join(part for part in one if part not in two) for one, two in ((own, other), (other, own))]
            return refusal.format(mine=odd[0], theirs=odd[1]) + "."
    return None
