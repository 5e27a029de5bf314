"""Routes that browse what the store knows."""

from typing import Any

from flask_openapi3 import OpenAPI  # type: ignore[attr-defined]
from pydantic import BaseModel, Field

from scenestore.library import MOST_RESULTS, SceneStore
from scenestore.reasoning.browsing import Concept, Named

# A CSKG id can be a whole sentence.
LONGEST_ID = 1000


class Wanted(BaseModel):
    q: str = Field(min_length=1, max_length=LONGEST_ID)
    limit: int = Field(20, ge=1, le=MOST_RESULTS)


class Concepts(BaseModel):
    concepts: list[Named]


class Words(BaseModel):
    things: list[str]
    predicates: list[str]


def add_routes(app: OpenAPI, store: SceneStore) -> None:
    @app.get("/api/concepts", responses={200: Concepts})
    def concepts(query: Wanted) -> dict[str, Any]:
        """The concepts whose names start with q."""
        return Concepts(concepts=store.concepts(query.q, query.limit)).model_dump()

    @app.get("/api/concept", responses={200: Concept})
    def concept(query: Wanted) -> dict[str, Any]:
        """The concept whose name or id is q, with some of its photos and up to limit facts of each type."""
        return store.concept(query.q, query.limit).model_dump(mode="json")

    @app.get("/api/words", responses={200: Words})
    def words() -> dict[str, Any]:
        """The names that objects and relations are given."""
        language = store.language
        return {"things": sorted(language.vocabulary.words), "predicates": sorted(language.ontology.predicates)}
