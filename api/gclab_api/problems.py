"""Every error as application/problem+json (RFC 9457), translated here and nowhere else."""

import errno
import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from gccore.errors import GclabError
from gccore.options import explain
from gclab_store.errors import ConflictError, NotFoundError, TooLargeError

MEDIA_TYPE = "application/problem+json"
STATUS: dict[type, int] = {NotFoundError: 404, ConflictError: 409, TooLargeError: 413}
RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "Refused; `detail` says what to change", "content": {MEDIA_TYPE: {}}}
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    body = {"title": HTTPStatus(status).phrase, "status": status, "detail": detail.strip()}
    return Response(json.dumps(body), status, headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    expected = (GclabError, RequestValidationError, HTTPException, ClientDisconnect)
    for kind in (*expected, Exception):
        app.add_exception_handler(kind, _translate)


def _translate(_request: Request, error: Exception) -> Response:
    match error:
        case GclabError():
            return problem(STATUS.get(type(error), 422), str(error))
        case RequestValidationError() if isinstance(error.body, bytes):
            return problem(422, "Send the body as JSON, with 'Content-Type: application/json'.")
        case RequestValidationError() if isinstance(error.body, str):
            return problem(422, "The body is not a valid JSON object.")
        case RequestValidationError():
            return problem(422, explain(error.errors()))
        case HTTPException():
            return problem(error.status_code, error.detail, error.headers)
        case ClientDisconnect():
            return problem(400, "The upload was cut short.")
        case OSError(errno=errno.ENOSPC):
            return problem(507, "The service's disk is full. Delete datasets that are not needed.")
    return problem(500, "The service failed. Its log has the cause.")
