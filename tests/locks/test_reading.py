import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.report.locks import render_lock_problems
from rules.locks.labels import parse_labels
from rules.locks.lock import (
    Disposition,
    Lock,
    LockBase,
    LockResult,
    PinnedPull,
    SourcePatch,
    serialize_lock,
)
from rules.locks.parser import MAX_LOCK_BYTES, LockCode, parse_lock
from rules.problems import Problem

BASE, TREE, ONE, TWO = ("a" * 40, "b" * 40, "c" * 40, "d" * 40)
LOCK = Lock(
    LockBase(BASE, "refs/heads/main", "https://example.test/acme/app.git"),
    LockResult(TREE),
    (PinnedPull(number=7, head=ONE, disposition=Disposition.MERGED, commits=(ONE,), title="Café"),),
    (SourcePatch("patches/fix.patch", "e" * 64),),
    name="nightly",
)
PREFIX = "local-inference.app.integration."
LABELS = {f"{PREFIX}base_commit": BASE, f"{PREFIX}tree": TREE, f"{PREFIX}prs": f"7@{ONE},9@{TWO}"}
LABELLED = Lock(
    LockBase(BASE),
    LockResult(TREE),
    (PinnedPull(number=7, head=ONE), PinnedPull(number=9, head=TWO)),
    name="app",
)


def edited(path, value):
    """The lock's bytes with one field replaced; `...` removes it."""
    document = parent = json.loads(serialize_lock(LOCK))
    for step in path[:-1]:
        parent = parent[step]
    if value is ...:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return json.dumps(document).encode()


def labels_with(**fields):
    labels = LABELS | {PREFIX + name: value for name, value in fields.items()}
    return json.dumps({name: value for name, value in labels.items() if value is not ...}).encode()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_written_lock_reads_back_however_it_was_saved(encoding, newline):
    assert parse_lock(serialize_lock(LOCK).replace("\n", newline).encode(encoding)) == LOCK


def test_a_lock_copied_with_its_fence_reads_the_same():
    assert parse_lock(f"```json\r\n{serialize_lock(LOCK)}```".encode()) == LOCK


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["manifest"], {"sha256": "0"}),
        (["pull_requests", 0, "reviewer"], None),
        (["pull_requests", 0, "ref"], "--upload-pack=anything"),
        (["base", "commit"], f" {BASE.upper()} "),
        (["composition_strategy"], ...),
        (["composition_strategy"], None),
    ],
)
def test_unknown_fields_and_harmless_spellings_change_nothing(path, value):
    assert parse_lock(edited(path, value)) == LOCK


@pytest.mark.parametrize(
    ("path", "value", "flaw", "field"),
    [
        (["base"], ..., LockCode.MISSING, "base"),
        (["result", "tree"], ..., LockCode.MISSING, "result.tree"),
        (["base", "commit"], "--output=x", LockCode.WRONG_VALUE, "base.commit"),
        (["base", "commit"], "main", LockCode.WRONG_VALUE, "base.commit"),
        (["pull_requests", 0, "head"], ONE[:8], LockCode.WRONG_VALUE, "pull_requests[0].head"),
        (["pull_requests", 0, "number"], True, LockCode.WRONG_VALUE, "pull_requests[0].number"),
        (["pull_requests", 0, "commits"], ["-n"], LockCode.WRONG_VALUE, "pull_requests[0].commits[0]"),
        (["pull_requests", 0, "disposition"], "x", LockCode.WRONG_VALUE, "pull_requests[0].disposition"),
        (["pull_requests"], [{"number": 7, "head": ONE}] * 2, LockCode.REPEATED, "pull_requests"),
        (["pull_requests"], [{"number": 7, "head": ONE}] * 1001, LockCode.TOO_MANY, "pull_requests"),
        (["composition_strategy"], "pinned_branch", LockCode.MISSING, "composition"),
        (["schema_version"], 2, LockCode.WRONG_VALUE, "schema_version"),
    ],
)  # fmt: skip
def test_a_bad_field_is_named(path, value, flaw, field):
    (problem,) = parse_lock(edited(path, value))
    assert (problem.code, problem.key) == (flaw, field)


@pytest.mark.parametrize(
    ("content", "flaw", "line"),
    [
        (b" \n", LockCode.EMPTY, None),
        (b'{\n"base": 1\n"result": 2}', LockCode.NOT_JSON, 3),
        (b'{\n"name": "caf\xe9"}', LockCode.NOT_TEXT, 2),
        (b"[" * 100_000, LockCode.TOO_DEEP, None),
        (b'{"name": "a", "name": "b"}', LockCode.REPEATED, None),
        (b"9" * 5000, LockCode.WRONG_VALUE, None),
        (b" " * (MAX_LOCK_BYTES + 1), LockCode.TOO_LARGE, None),
        (labels_with(), LockCode.LABELS_FOR_LOCK, None),
    ],
    ids=lambda value: value if isinstance(value, LockCode) else "",
)
def test_a_file_that_is_no_lock_is_refused(content, flaw, line):
    (problem,) = parse_lock(content)
    assert (problem.code, problem.line) == (flaw, line)


def lines(form, joiner="\n"):
    return joiner.join(form.format(*label) for label in LABELS.items())


SPELLINGS = {
    "a JSON map": json.dumps(LABELS),
    "docker inspect": json.dumps(
        [{"ContainerConfig": {"Labels": {f"{PREFIX}tree": ONE}}, "Config": {"Labels": LABELS}}]
    ),
    "podman inspect": json.dumps([{"Labels": LABELS, "Config": {"Labels": LABELS}}]),
    "an OCI config": json.dumps({"config": {"Labels": LABELS | {"vendor": "acme"}}}),
    "a label file": f"# {PREFIX}tree=old\r\n" + lines("{}={}", "\r\n"),
    "spaces after commas": lines("{} = {}").replace(",", ", "),
    "a Dockerfile": "LABEL " + lines('{}="{}"', " \\\n  "),
    "flags": lines("--label '{}={}'", " "),
    "YAML": lines("{}: {}"),
    "Go's map": f"map[{lines('{}:{}', ' ')} vendor:acme]",
    "an unused component": lines("{}={}") + "\nlocal-inference.web.integration.tree=",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_labels_are_read_as_tools_print_them(spelling, encoding):
    assert parse_labels(SPELLINGS[spelling].encode(encoding)) == {"app": LABELLED}


def test_an_empty_label_does_not_swallow_the_next():
    printed = f"map[{PREFIX}base_commit:{BASE} {PREFIX}prs: {PREFIX}tree:{TREE}]"
    assert parse_labels(printed.encode()) == {
        "app": Lock(LockBase(BASE), LockResult(TREE), (), name="app")
    }


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"tree": ...}, Problem(LockCode.MISSING, None, f"{PREFIX}tree")),
        ({"tree": "HEAD"}, Problem(LockCode.WRONG_VALUE, None, f"{PREFIX}tree", '"HEAD"')),
        ({"prs": f"7@{ONE},9"}, Problem(LockCode.BAD_PIN, None, f"{PREFIX}prs", "9")),
        ({"prs": "7@--all"}, Problem(LockCode.BAD_PIN, None, f"{PREFIX}prs", "7@--all")),
        ({"prs": f"7@{ONE},7@{TWO}"}, Problem(LockCode.REPEATED, None, f"{PREFIX}prs", "#7")),
    ],
)
def test_a_bad_label_is_named(fields, problem):
    assert parse_labels(labels_with(**fields)) == {"app": [problem]}


def test_two_images_that_disagree_are_refused():
    both = b"[%s,%s]" % (labels_with(), labels_with(tree=ONE))
    assert parse_labels(both) == [Problem(LockCode.REPEATED, None, f"{PREFIX}tree")]


def test_an_image_without_labels_is_refused():
    assert parse_labels(b'[{"Config": {"Labels": null}}]') == [Problem(LockCode.NO_LABELS)]


def assert_safe_or_explained(reading):
    if isinstance(reading, dict):
        for component in reading.values():
            assert_safe_or_explained(component)
    elif isinstance(reading, Lock):
        ids = [reading.base.commit, reading.result.tree]
        ids += [sha for pin in reading.pull_requests for sha in (pin.head, *pin.commits)]
        assert all(sha and set(sha) <= set("0123456789abcdef") for sha in ids)
        serialize_lock(reading).encode()
    else:
        assert reading
        assert render_lock_problems("file", reading).encode()


@st.composite
def damaged(draw, samples):
    content = draw(st.sampled_from(samples)).encode()
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(content)))
        end = start + draw(st.integers(0, 45))
        junk = draw(
            st.binary(max_size=4) | st.sampled_from([b'"', b",", b"\\ud800", b"null", b"-"])
        )
        content = content[:start] + junk + content[end:]
    return content


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)  # fmt: skip
FIELDS = [[name] for name in json.loads(serialize_lock(LOCK))] + [
    ["base", "commit"],
    ["result", "patch"],
    ["source_patches", 0, "path"],
    *(["pull_requests", 0, name] for name in ("number", "head", "commits", "title", "merge_base")),
]


@settings(max_examples=300)
@given(damaged([serialize_lock(LOCK)]) | st.builds(edited, st.sampled_from(FIELDS), JSON))
def test_fuzz_a_lock_is_safe_for_git_or_explained(content):
    assert_safe_or_explained(parse_lock(content))


@settings(max_examples=300)
@given(damaged(list(SPELLINGS.values())) | st.builds(labels_with, prs=JSON, tree=JSON))
def test_fuzz_labels_are_safe_for_git_or_explained(content):
    assert_safe_or_explained(parse_labels(content))
