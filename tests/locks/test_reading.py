import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.report.locks import unreadable
from rules.locks.labels import read_labels
from rules.locks.lock import Disposition, Lock, Pin, Result, SourcePatch, Start, write_lock
from rules.locks.problems import Flaw, LockProblem
from rules.locks.reading import MOST_BYTES, read_lock

BASE, TREE, ONE, TWO = ("a" * 40, "b" * 40, "c" * 40, "d" * 40)
LOCK = Lock(
    Start(BASE, "refs/heads/main", "https://example.test/acme/app.git"),
    Result(TREE),
    (Pin(7, ONE, Disposition.MERGED, (ONE,), "Café"),),
    (SourcePatch("patches/mend.patch", "e" * 64),),
    name="nightly",
)
PREFIX = "local-inference.app.integration."
LABELS = {f"{PREFIX}base_commit": BASE, f"{PREFIX}tree": TREE, f"{PREFIX}prs": f"7@{ONE},9@{TWO}"}
LABELLED = Lock(Start(BASE), Result(TREE), (Pin(7, ONE), Pin(9, TWO)), name="app")


def edited(path, value):
    """The lock's bytes with one field replaced; `...` removes it."""
    document = parent = json.loads(write_lock(LOCK))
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
    assert read_lock(write_lock(LOCK).replace("\n", newline).encode(encoding)) == LOCK


def test_a_lock_copied_with_its_fence_reads_the_same():
    assert read_lock(f"```json\r\n{write_lock(LOCK)}```".encode()) == LOCK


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
    assert read_lock(edited(path, value)) == LOCK


@pytest.mark.parametrize(
    ("path", "value", "flaw", "field"),
    [
        (["base"], ..., Flaw.MISSING, "base"),
        (["result", "tree"], ..., Flaw.MISSING, "result.tree"),
        (["base", "commit"], "--output=x", Flaw.WRONG_VALUE, "base.commit"),
        (["base", "commit"], "main", Flaw.WRONG_VALUE, "base.commit"),
        (["pull_requests", 0, "head"], ONE[:8], Flaw.WRONG_VALUE, "pull_requests[0].head"),
        (["pull_requests", 0, "number"], True, Flaw.WRONG_VALUE, "pull_requests[0].number"),
        (["pull_requests", 0, "commits"], ["-n"], Flaw.WRONG_VALUE, "pull_requests[0].commits[0]"),
        (["pull_requests", 0, "disposition"], "x", Flaw.WRONG_VALUE, "pull_requests[0].disposition"),
        (["pull_requests"], [{"number": 7, "head": ONE}] * 2, Flaw.REPEATED, "pull_requests"),
        (["pull_requests"], [{"number": 7, "head": ONE}] * 1001, Flaw.TOO_MANY, "pull_requests"),
        (["composition_strategy"], "pinned_branch", Flaw.MISSING, "composition"),
        (["schema_version"], 2, Flaw.WRONG_VALUE, "schema_version"),
    ],
)  # fmt: skip
def test_a_bad_field_is_named(path, value, flaw, field):
    (problem,) = read_lock(edited(path, value))
    assert (problem.code, problem.field) == (flaw, field)


@pytest.mark.parametrize(
    ("content", "flaw", "line"),
    [
        (b" \n", Flaw.EMPTY, None),
        (b'{\n"base": 1\n"result": 2}', Flaw.NOT_JSON, 3),
        (b'{\n"name": "caf\xe9"}', Flaw.NOT_TEXT, 2),
        (b"[" * 100_000, Flaw.TOO_DEEP, None),
        (b'{"name": "a", "name": "b"}', Flaw.REPEATED, None),
        (b"9" * 5000, Flaw.WRONG_VALUE, None),
        (b" " * (MOST_BYTES + 1), Flaw.TOO_LARGE, None),
        (labels_with(), Flaw.LABELS_FOR_LOCK, None),
    ],
    ids=lambda value: value if isinstance(value, Flaw) else "",
)
def test_a_file_that_is_no_lock_is_refused(content, flaw, line):
    (problem,) = read_lock(content)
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
    assert read_labels(SPELLINGS[spelling].encode(encoding)) == {"app": LABELLED}


def test_an_empty_label_does_not_swallow_the_next():
    printed = f"map[{PREFIX}base_commit:{BASE} {PREFIX}prs: {PREFIX}tree:{TREE}]"
    assert read_labels(printed.encode()) == {"app": Lock(Start(BASE), Result(TREE), (), name="app")}


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"tree": ...}, LockProblem(Flaw.MISSING, f"{PREFIX}tree")),
        ({"tree": "HEAD"}, LockProblem(Flaw.WRONG_VALUE, f"{PREFIX}tree", '"HEAD"')),
        ({"prs": f"7@{ONE},9"}, LockProblem(Flaw.BAD_PIN, f"{PREFIX}prs", "9")),
        ({"prs": "7@--all"}, LockProblem(Flaw.BAD_PIN, f"{PREFIX}prs", "7@--all")),
        ({"prs": f"7@{ONE},7@{TWO}"}, LockProblem(Flaw.REPEATED, f"{PREFIX}prs", "#7")),
    ],
)
def test_a_bad_label_is_named(fields, problem):
    assert read_labels(labels_with(**fields)) == {"app": [problem]}


def test_two_images_that_disagree_are_refused():
    both = b"[%s,%s]" % (labels_with(), labels_with(tree=ONE))
    assert read_labels(both) == [LockProblem(Flaw.REPEATED, f"{PREFIX}tree")]


def test_an_image_without_labels_is_refused():
    assert read_labels(b'[{"Config": {"Labels": null}}]') == [LockProblem(Flaw.NO_LABELS)]


def assert_safe_or_explained(reading):
    if isinstance(reading, dict):
        for component in reading.values():
            assert_safe_or_explained(component)
    elif isinstance(reading, Lock):
        ids = [reading.base.commit, reading.result.tree]
        ids += [sha for pin in reading.pull_requests for sha in (pin.head, *pin.commits)]
        assert all(sha and set(sha) <= set("0123456789abcdef") for sha in ids)
        write_lock(reading).encode()
    else:
        assert reading
        assert unreadable("file", reading).encode()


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
FIELDS = [[name] for name in json.loads(write_lock(LOCK))] + [
    ["base", "commit"],
    ["result", "patch"],
    ["source_patches", 0, "path"],
    *(["pull_requests", 0, name] for name in ("number", "head", "commits", "title", "merge_base")),
]


@settings(max_examples=300)
@given(damaged([write_lock(LOCK)]) | st.builds(edited, st.sampled_from(FIELDS), JSON))
def test_fuzz_a_lock_is_safe_for_git_or_explained(content):
    assert_safe_or_explained(read_lock(content))


@settings(max_examples=300)
@given(damaged(list(SPELLINGS.values())) | st.builds(labels_with, prs=JSON, tree=JSON))
def test_fuzz_labels_are_safe_for_git_or_explained(content):
    assert_safe_or_explained(read_labels(content))
