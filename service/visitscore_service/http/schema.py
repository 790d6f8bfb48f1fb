"""The OpenAPI document, and a page that shows it with no script and nothing from elsewhere."""

import json
import re
from functools import cache
from html import escape
from importlib.metadata import version
from inspect import getdoc, isclass
from typing import Any

import msgspec
from litestar import Litestar, MediaType, Request, get
from litestar.handlers import HTTPRouteHandler
from litestar.routes import HTTPRoute
from pydantic import BaseModel

from visitscore_service.access.callers import ANYONE
from visitscore_service.http.problems import Problem

_REFERENCE = "#/components/schemas/"
_STYLE = """
body{font:16px/1.5 system-ui;max-width:56rem;margin:2rem auto;padding:0 1rem;color:#1c2430}
h3{margin:1.5rem 0 0;font-family:ui-monospace,monospace}p{margin:.25rem 0}
pre{background:#f3f5f8;padding:.75rem;overflow:auto;font-size:13px}"""


@get("/schema/openapi.json", rule=ANYONE, include_in_schema=False)
async def openapi_document(request: Request[Any, Any, Any]) -> dict[str, Any]:
    return describe(request.app)


@get("/schema", rule=ANYONE, include_in_schema=False, media_type=MediaType.HTML)
async def openapi_page(request: Request[Any, Any, Any]) -> str:
    document = describe(request.app)
    parts = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>visitscore API</title>'
        f'<style>{_STYLE}</style><h1>visitscore API</h1><p><a href="/schema/openapi.json">'
        "openapi.json</a></p><h2>Routes</h2>"
    ]
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            bodies = {k: operation[k] for k in ("requestBody", "responses") if k in operation}
            parts.append(
                f"<h3>{method.upper()} {escape(path)}</h3><p>{escape(operation['description'])}</p>"
                f"<details><summary>Bodies</summary>{_listing(bodies)}</details>"
            )
    parts.append("<h2>Schemas</h2>")
    for name, schema in sorted(document["components"]["schemas"].items()):
        parts.append(f'<h3 id="{name}">{name}</h3>{_listing(schema)}')
    return "".join(parts)


ROUTES = (openapi_document, openapi_page)


@cache
def describe(app: Litestar) -> dict[str, Any]:
    """Routes parse their own bodies, for speed and for errors that echo nothing.

    So each states `accepts` and `returns`: a pydantic model, a msgspec type, or media types.
    """
    schemas: dict[str, Any] = {}
    paths: dict[str, Any] = {}
    for route in app.routes:
        for handler in route.route_handlers if isinstance(route, HTTPRoute) else ():
            if handler.include_in_schema is not False:
                for method in sorted(handler.http_methods - {"OPTIONS"}):
                    operation = _operation(handler, list(route.path_parameters), schemas)
                    paths.setdefault(route.path_format, {})[method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "visitscore", "version": version("visitscore")},
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(handler: HTTPRouteHandler, ids: list[str], schemas: dict[str, Any]) -> Any:
    opt = handler.opt
    answer: dict[str, Any] = {"description": "Done"}
    if "returns" in opt:
        answer["content"] = _content(opt["returns"], schemas)
    refusal = _content(opt.get("refuses", Problem), schemas, "application/problem+json")
    text = {"type": "string"}
    operation = {
        "operationId": handler.handler_name,
        "description": getdoc(handler.fn) or "",
        "parameters": [
            *({"name": name, "in": "path", "required": True, "schema": text} for name in ids),
            *({"name": name, "in": "query", "schema": text} for name in opt.get("query", ())),
        ],
        "responses": {
            str(handler.status_code): answer,
            "default": {"description": "Refused or failed", "content": refusal},
        },
    }
    if "accepts" in opt:
        operation["requestBody"] = {"required": True, "content": _content(opt["accepts"], schemas)}
    if not opt["rule"].public:
        operation["security"] = [{"bearer": []}, {}]
    return operation


def _content(body: Any, schemas: dict[str, Any], media_type: str = "application/json") -> Any:
    if isinstance(body, str):
        return {body: {"schema": {"type": "object" if body.endswith("json") else "string"}}}
    if isinstance(body, tuple):
        return {name: spec for each in body for name, spec in _content(each, schemas).items()}
    if isclass(body) and issubclass(body, BaseModel):
        own = body.model_json_schema(ref_template=_REFERENCE + "{model}")
        schemas.update(own.pop("$defs", {}) | {body.__name__: own})
        return {media_type: {"schema": {"$ref": _REFERENCE + body.__name__}}}
    (schema,), parts = msgspec.json.schema_components([body], ref_template=_REFERENCE + "{name}")
    schemas.update(parts)
    return {media_type: {"schema": schema}}


def _listing(content: Any) -> str:
    text = escape(json.dumps(content, indent=2), quote=False)
    return "<pre>" + re.sub(_REFERENCE + r"(\w+)", r'<a href="#\1">\1</a>', text) + "</pre>"
