"""Requests drawn from the OpenAPI description, valid and not. None may end in a 5xx, and every answer must fit it."""

import hypothesis
import jsonschema_rs
import pytest
import schemathesis
from hypothesis import strategies as st

from scenestore import SceneStore
from scenestore.web.app import Activity, create_app

EXAMPLES = 15
BEARER = {"Authorization": "Bearer secret"}
ODD = ["\x00", "and/or", "man's hat", "`", "<b>", "=1", "../..", "%", "𝒅𝒐𝒈", "a " * 400, "no", "-1", "a dog in 0000"]  # noqa: RUF001


@pytest.fixture(scope="module")
def served(no_user_store, tmp_path_factory):
    """A store to spoil. With a token, the server writes to no folder that a drawn request names."""
    home = tmp_path_factory.mktemp("odd")
    line = '{"image": "a", "width": 4, "height": 3, "objects": [{"name": "dog", "box": [0, 0, 1, 1]}]}'
    (home / "scenes.jsonl").write_text(line)
    with SceneStore(home) as store:
        store.import_scenes(home / "scenes.jsonl")
        app = create_app(store, Activity(), "secret")
        yield schemathesis.openapi.from_wsgi("/api/openapi.json", app, headers=BEARER), store.scene("a").id


def check_shape(description, case, reply):
    """Schemathesis's own check of answers rejects the ``prefixItems`` that describe a box."""
    answers = description["paths"][case.path][case.method.lower()]["responses"]
    answer = answers["default"] if reply.status_code >= 400 else answers[str(reply.status_code)]
    if shape := answer.get("content", {}).get("application/json"):
        jsonschema_rs.validate(shape["schema"] | {"components": description["components"]}, reply.json())


def test_no_request_ends_in_a_server_error(served):
    schema, photo = served
    operations, statuses = [found.ok() for found in schema.get_all_operations()], {}
    for operation in operations:
        drawn = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

        @hypothesis.settings(
            max_examples=EXAMPLES, derandomize=True, deadline=None, suppress_health_check=hypothesis.HealthCheck
        )
        @hypothesis.given(st.one_of(drawn), st.booleans(), st.none() | st.sampled_from(ODD))
        def check(case, by_chance, text):
            # Drawn ids name no photo, and drawn text is seldom words, so most requests are given both.
            for parts in (case.path_parameters, case.query):
                if parts and not by_chance:
                    parts.update({name: photo for name in ("id", "image", "like") if name in parts})
            if text and "q" in (case.query or {}):
                case.query["q"] = text
            case.headers = BEARER
            reply = case.call()
            assert reply.status_code < 500, reply.text
            check_shape(schema.raw_schema, case, reply)
            statuses.setdefault(case.operation.label, set()).add(reply.status_code)

        check()
    assert len(statuses) == len(operations) > 20
    assert {200, 400, 404} <= set().union(*statuses.values())


@pytest.mark.parametrize("route", ["/api/search", "/api/ask"])
def test_odd_words_are_answered_and_text_with_none_is_refused(served, route):
    schema, photo = served
    for text in ODD:
        for about in ({}, {"image": photo}):
            case = schema[route]["GET"].Case(query={"q": text, **about}, headers=BEARER)
            reply = case.call()
            assert reply.status_code == (200 if any(map(str.isalnum, text)) else 400), (text, reply.text)
            check_shape(schema.raw_schema, case, reply)
