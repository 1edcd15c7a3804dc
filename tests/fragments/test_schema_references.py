import json

import pytest
from referencing import Resource

from rules.fragments.schemas import read_document, read_schema

NUMBER = {"type": "integer"}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
LISTS_OF_NUMBERS = {
    "a pointer": {"items": {"$ref": "#/$defs/n"}, "$defs": {"n": NUMBER}},
    "an anchor": {"items": {"$ref": "#n"}, "$defs": {"n": NUMBER | {"$anchor": "n"}}},
    "an older anchor": DRAFT_7
    | {"items": {"$ref": "#n"}, "definitions": {"n": NUMBER | {"$id": "#n"}}},
    "an id": {
        "$id": "https://example.com/list",
        "items": {"$ref": "number"},
        "$defs": {"n": NUMBER | {"$id": "number"}},
    },
}


@pytest.mark.parametrize("reference", LISTS_OF_NUMBERS)
def test_a_reference_is_followed_without_searching_the_schema_each_time(reference, monkeypatch):
    schema = read_schema("schema.json", json.dumps(LISTS_OF_NUMBERS[reference]).encode())
    searched, subresources = [], Resource.subresources

    def search(resource):
        searched.append(resource)
        return subresources(resource)

    monkeypatch.setattr(Resource, "subresources", search)
    faults = schema.faults(read_document("a.json", b'[1, 2, "three"]'))
    assert [fault.key for fault in faults] == ["2"]
    assert searched == []
