"""Checks requests, responses and webhooks against GitHub's OpenAPI description."""

import json
from functools import cache
from pathlib import Path

import jsonschema_rs

DESCRIPTION = Path(__file__).parents[2] / ".cache/openapi/24.0.0.json"
KEPT = {
    *("type", "enum", "required", "pattern", "minimum", "maximum"),
    *("minLength", "maxLength", "minItems", "maxItems", "uniqueItems"),
}
ON_ANY_ROUTE = {301, 307, 400, 401, 403, 404, 422}
"""GitHub's general documentation gives these, and most routes' descriptions leave them out."""


@cache
def description():
    if not DESCRIPTION.exists():
        raise FileNotFoundError(f"{DESCRIPTION} is missing. Run scripts/test-tools/openapi.")
    whole = json.loads(DESCRIPTION.read_bytes())
    _fix(whole["components"]["schemas"])
    return whole


def _fix(schemas):
    """Where the description contradicts itself."""
    # A deleted fork is null. The description says so for most webhooks, but not here.
    for name in ("pull-request", "pull-request-simple"):
        schemas[name]["properties"]["head"]["properties"]["repo"]["nullable"] = True
    # An installation is on a user or on an enterprise, never on something that is both.
    account = schemas["installation"]["properties"]["account"]
    account["anyOf"] = account.pop("allOf")
    # These webhooks list an App's permissions and events as they were before merge queues.
    for action in ("completed", "rerequested"):
        suite = schemas[f"webhook-check-suite-{action}"]["properties"]["check_suite"]
        for name in ("permissions", "events"):
            suite["properties"]["app"]["properties"][name] = schemas["integration"]["properties"][
                name
            ]


def _resolved(node):
    while "$ref" in node:
        _, *path = node["$ref"].split("/")
        beside = {key: value for key, value in node.items() if key != "$ref"}
        node = description()
        for step in path:
            node = node[step]
        node = node | beside
    return node


def _flattened(node):
    """`allOf` as one schema, as its parts would refuse each other's fields."""
    node = _resolved(node)
    if "allOf" not in node:
        return node
    parts = [_flattened(part) for part in node["allOf"]]
    parts.append({key: value for key, value in node.items() if key != "allOf"})
    merged, properties, required = {}, {}, []
    for part in parts:
        merged |= part
        required += part.get("required", [])
        for name, inner in part.get("properties", {}).items():
            properties[name] = {"allOf": [properties[name], inner]} if name in properties else inner
    if all("items" in part for part in parts[:-1]):
        merged["items"] = {"allOf": [part["items"] for part in parts[:-1]]}
    if properties:
        merged |= {"properties": properties, "required": sorted(set(required))}
    return merged


def translate(node, closed=True):
    """OpenAPI 3.0 as JSON Schema, in which an object has only the fields that are described."""
    node = _flattened(node)
    schema = {key: value for key, value in node.items() if key in KEPT and value != []}
    if node.get("format") == "date-time":
        schema["format"] = "date-time"
    if "items" in node:
        schema["items"] = translate(node["items"])
    if "properties" in node:
        described = {name: translate(inner) for name, inner in node["properties"].items()}
        schema["properties"] = dict.fromkeys(node.get("required", []), True) | described
    more = node.get("additionalProperties", not (closed and node.get("properties")))
    schema["additionalProperties"] = translate(more) if isinstance(more, dict) else more
    if choices := node.get("oneOf", []) + node.get("anyOf", []):
        schema["anyOf"] = [translate(choice, "properties" not in node) for choice in choices]
    if not node.get("nullable"):
        return schema
    return {"if": {"type": "null"}, "else": schema}


_validators = {}


def _problems(key, node, value):
    if key not in _validators:
        _validators[key] = jsonschema_rs.Draft7Validator(translate(node), validate_formats=True)
    if _validators[key].is_valid(value):
        return []
    return [
        f"{key}: /{'/'.join(map(str, error.instance_path))}: {_shortened(error.message)}"
        for error in _validators[key].iter_errors(value)
    ]


def _shortened(message):
    return message if len(message) < 400 else f"{message[:200]} ... {message[-200:]}"


def _json_schema(holder):
    return _resolved(holder).get("content", {}).get("application/json", {}).get("schema")


def _operation(method, route):
    return description()["paths"].get(route, {}).get(method.lower())


def request_problems(method, route, query, body):
    name, operation = f"{method} {route}", _operation(method, route)
    if operation is None:
        return [f"{name}: GitHub has no such route"]
    parameters = [_resolved(each) for each in operation.get("parameters", [])]
    known = {
        each["name"]: _resolved(each["schema"]) for each in parameters if each["in"] == "query"
    }
    found = [
        f"{name}: the query may not hold {key}={value}"
        for key, value in query.items()
        if key not in known or value not in known[key].get("enum", [value])
    ]
    wanted = _resolved(operation.get("requestBody", {}))
    if schema := _json_schema(wanted):
        if body is not None or wanted.get("required"):
            found += _problems(f"{name} request", schema, body)
    elif body:
        found.append(f"{name}: takes no body")
    return found


def response_problems(method, route, status, body):
    name = f"{method} {route} {status}"
    described = (_operation(method, route) or {}).get("responses", {}).get(str(status))
    if described is None and status not in ON_ANY_ROUTE:
        return [f"{name}: GitHub does not give this status"]
    if isinstance(body, bytes):
        return []
    if schema := _json_schema(described or {}):
        if "errors" not in (body or {}) or status != 422:
            return _problems(name, schema, body)
    elif status < 300:
        return [] if body is None else [f"{name}: GitHub gives no body"]
    kind = "validation-error" if "errors" in body else "basic-error"
    return _problems(kind, {"$ref": f"#/components/schemas/{kind}"}, body)


def webhook_problems(name, payload):
    described = description()["x-webhooks"].get(name.replace(".", "-").replace("_", "-"))
    if described is None:
        return [f"{name}: GitHub has no such webhook"]
    return _problems(name, _json_schema(described["post"]["requestBody"]), payload)
