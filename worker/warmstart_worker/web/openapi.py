"""The OpenAPI document, made from the structs that the API decodes and encodes."""

from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec

from warmstart_schemas.limits import MEGABYTE
from warmstart_worker.web.api import OPERATIONS, Operation
from warmstart_worker.web.problems import ErrorAnswer

_REFERENCE = "#/components/schemas/{name}"
_PROBLEMS = {
    400: "The body is not JSON, or not whole.",
    401: "The token is missing or unknown.",
    403: "The token is not for this namespace or session, or the request came from another web page.",
    404: "The namespace's name is not valid.",
    408: "The body took too long to arrive.",
    413: "The body is too large.",
    415: "The body is not `application/json`, or is compressed with something other than gzip.",
    422: "A field is missing or wrong, or the transcript is in no known format or past a limit.",
    429: "The token is over its rate limit. Send the request again after `Retry-After` seconds.",
    503: "The event was not stored. Send it again after `Retry-After` seconds.",
}


@cache
def openapi_document() -> dict[str, Any]:
    structs = [ErrorAnswer, *(struct for one in OPERATIONS for struct in (one.request, one.response))]
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "warmstart",
            "version": version("warmstart"),
            "description": "Publish agent sessions and fetch briefings. Every call is safe to repeat.",
        },
        "paths": {one.path: {"post": _operation(one)} for one in OPERATIONS},
        # A server on loopback with no tokens asks for none.
        "security": [{"token": []}, {}],
        "components": {
            "schemas": msgspec.json.schema_components(structs, ref_template=_REFERENCE)[1],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(operation: Operation) -> dict[str, Any]:
    problems = {str(status): _body(ErrorAnswer, meaning) for status, meaning in _PROBLEMS.items()}
    limit = f"At most {operation.limit // MEGABYTE} MB, once unpacked. It may be sent with `Content-Encoding: gzip`."
    return {
        "operationId": operation.name,
        "summary": operation.summary,
        "parameters": [{"name": "namespace", "in": "path", "required": True, "schema": {"type": "string"}}],
        "requestBody": _body(operation.request, limit) | {"required": True},
        "responses": {str(operation.status): _body(operation.response, operation.response.__doc__ or "")} | problems,
    }


def _body(struct: type, description: str) -> dict[str, Any]:
    schema = {"$ref": _REFERENCE.format(name=struct.__name__)}
    return {"description": description, "content": {"application/json": {"schema": schema}}}
