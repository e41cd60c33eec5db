"""Every error as application/problem+json (RFC 9457), translated here and nowhere else."""

import errno
import json
import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from gccore.base import GclabError, refusal
from gclab_store.database import OUTAGES, cause, is_full
from gclab_store.errors import (
    DISK_FULL,
    ConflictError,
    ForbiddenError,
    NotFoundError,
    TooLargeError,
    TooManyError,
)

MEDIA_TYPE = "application/problem+json"
STATUS: dict[type, int] = {
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    TooLargeError: 413,
    TooManyError: 429,
}
RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "Refused; `detail` says what to change", "content": {MEDIA_TYPE: {}}}
}

log = logging.getLogger(__name__)


def problem(
    status: int, detail: str, headers: Mapping[str, str] | None = None, field: str | None = None
) -> Response:
    body = {"title": HTTPStatus(status).phrase, "status": status, "detail": detail.strip()}
    body |= {"field": field} if field else {}
    return Response(json.dumps(body), status, headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    expected = (GclabError, RequestValidationError, HTTPException, ClientDisconnect)
    for kind in (*expected, *OUTAGES, Exception):
        app.add_exception_handler(kind, lambda _, error: translate(error))


def translate(error: Exception) -> Response:
    match error:
        case GclabError():
            return problem(STATUS.get(type(error), 422), str(error), field=error.field)
        case RequestValidationError():
            return translate(refusal(error.errors()))
        case HTTPException(status_code=404):
            return problem(
                404,
                "There is no such route. /docs lists them, and a client's address ends before /v1.",
            )
        case HTTPException():
            return problem(error.status_code, error.detail, error.headers)
        case ClientDisconnect():
            return problem(400, "The upload was cut short.")
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            return problem(507, DISK_FULL)
        case _ if is_full(error):
            return problem(507, DISK_FULL)
        case _ if isinstance(error, OUTAGES):
            log.warning("The database failed a request: %s", cause(error))
            return problem(503, "The database is not answering. Try again.", {"Retry-After": "1"})
    return problem(500, "The service failed. Its log has the cause.")
