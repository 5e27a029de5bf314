"""Every failure in one shape: ``{error}`` from the API, and a page elsewhere."""

from typing import NoReturn

from flask import Flask, Response, abort, jsonify, make_response, render_template, request
from pydantic import BaseModel, ValidationError
from werkzeug.exceptions import HTTPException, SecurityError

from scenestore.errors import InputError, NotFoundError, SceneStoreError


class Refusal(BaseModel):
    """The cause and, where there is one, the next step."""

    error: str


def install(app: Flask) -> None:
    app.register_error_handler(SceneStoreError, _explain)
    app.register_error_handler(HTTPException, _explain_http)
    app.register_error_handler(RecursionError, lambda _: _refusal("The request is nested too deeply.", 400))


def refuse_invalid(error: ValidationError) -> NoReturn:
    problem = error.errors()[0]
    if problem["loc"] == ("id",) and "id" in (request.view_args or {}):
        raise NotFoundError(f"The store has no photo at {request.path}.")
    if problem["input"] is None and not problem["loc"]:
        abort(400, "The body must be a JSON object, sent with the header Content-Type: application/json.")
    abort(400, f"{'.'.join(map(str, problem['loc'])) or 'body'}: {problem['msg']}.")


def _explain(error: SceneStoreError) -> Response:
    status = 404 if isinstance(error, NotFoundError) else 400 if isinstance(error, InputError) else 503
    return _refusal(str(error), status)


def _explain_http(error: HTTPException) -> Response:
    if isinstance(error, SecurityError):
        return make_response(jsonify(error="Without SCENESTORE_TOKEN, this server answers only to localhost."), 400)
    response = _refusal(error.description or error.name, error.code or 500)
    response.headers.extend((name, value) for name, value in error.get_headers() if name != "Content-Type")
    return response


def _refusal(text: str, status: int) -> Response:
    if request.path.startswith("/api/"):
        return make_response(jsonify(error=text), status)
    return make_response(render_template("refusal.html", text=text, status=status), status)
