"""Some columns hold JSON. What a release stored there must come back whole.

The release a977cc5 wrote the files in `released/`: each column with every field set, and the
values of each enum. Never write them again.
"""

import json
from dataclasses import make_dataclass
from pathlib import Path

import pytest
from pydantic import ValidationError

from bot.store.inbox import parse_stored_hint
from bot.store.json_codec import JsonCodec, StoredKeysMismatch, write_flat
from bot.store.keys import KEYS
from bot.store.tables import JsonColumn, all_tables
from rules.train.state import Train


def released(name):
    lines = (Path(__file__).parent / "released" / name).read_text().splitlines()
    return [line.split(" ", 1) for line in lines]


DOCUMENTS = dict(released("documents.txt"))
COLUMNS = {
    f"{table.name}.{column.name}": column.type
    for table in all_tables().sorted_tables
    for column in table.columns
    if isinstance(column.type, JsonColumn)
}
REMOVED = {word[1:] for keys in KEYS.values() for word in keys.split() if word.startswith("-")}
HINT = '{"action":"action","installation_id":2,"repository_id":3,"repository_name":"repository_name","number":5,"merged":true,"body_edited":true,"issue_version":"issue_version","former_version":"former_version","comment_id":10,"review_id":11,"ref":"ref","head_sha":"head_sha","app_id":14,"sender_login":"sender_login"}'


def assert_kept(old, new):
    """Fields that were added since do not count."""
    if isinstance(old, dict):
        for key in old.keys() - (REMOVED - new.keys()):
            assert_kept(old[key], new[key])
    elif isinstance(old, list):
        for pair in zip(old, new, strict=True):
            assert_kept(*pair)
    else:
        assert new == old


def assert_survives(column, document):
    value = COLUMNS[column].process_result_value(json.dumps(document), None)
    assert_kept(document, json.loads(COLUMNS[column].process_bind_param(value, None)))


@pytest.mark.parametrize("column", DOCUMENTS)
def test_a_released_document_is_read_and_written_back_whole(column):
    assert_survives(column, json.loads(DOCUMENTS[column]))


def test_every_released_value_of_an_enum_is_still_read():
    for column, choice in released("choices.txt"):
        (*path, last), values = json.loads(choice)
        document = holder = json.loads(DOCUMENTS[column])
        for step in path:
            holder = holder[step]
        for value in values:
            holder[last] = value
            assert_survives(column, document)


def test_a_released_hint_is_read_and_written_back_whole():
    assert_kept(json.loads(HINT), json.loads(write_flat(parse_stored_hint(HINT))))


def test_every_stored_field_has_a_key():
    for column in COLUMNS.values():
        JsonCodec(column.kind)


def test_a_key_that_no_field_takes_is_an_error():
    with pytest.raises(ValidationError, match="frozen"):
        COLUMNS["trains.state"].process_result_value('{"frozen": []}', None)


def test_a_train_keeps_its_freezes_holds_and_landing():
    train: Train = COLUMNS["trains.state"].process_result_value(DOCUMENTS["trains.state"], None)
    stored = json.loads(DOCUMENTS["trains.state"])
    assert train.freezes[0].channel == stored["freezes"][0]["channel"]
    assert [it.number for it in train.branch_holds[0].owed] == [
        stored["holds"][0]["owed"][0]["number"]
    ]
    assert train.landings[0].moved[0][1] == stored["landings"][0]["moved"][0][1]


@pytest.fixture
def renamed(monkeypatch):
    """The stored form of a class whose `freezes` is now `stops`, given its line in `keys.py`."""

    def document(keys):
        kind = make_dataclass("Renamed", [("stops", tuple[str, ...], ())], frozen=True)
        monkeypatch.setitem(KEYS, kind, keys)
        return JsonCodec(tuple[kind, kind])

    return document


def test_a_renamed_field_is_never_read_as_its_default(renamed):
    with pytest.raises(StoredKeysMismatch, match="freezes, stops"):
        renamed("freezes")
    with pytest.raises(ValidationError, match="freezes"):
        renamed("stops").read('[{"freezes":["beta"]},{}]')


def test_a_renamed_field_keeps_its_key_and_a_removed_one_is_skipped(renamed):
    document = renamed("freezes=stops -gone")
    value = document.read('[{"freezes":["beta"],"gone":1},{}]')
    assert [each.stops for each in value] == [("beta",), ()]
    assert document.write(value) == '[{"freezes":["beta"]},{"freezes":[]}]'
