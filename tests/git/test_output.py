"""Fuzzes the readers of git's output: a result or a `GitError`, and never anything else."""

from contextlib import suppress
from functools import partial
from random import Random

import pytest

from bot.git import output
from bot.git.diffs import LineComparer, line_edits
from bot.git.errors import GitError
from bot.git.hunks import PrintedDiff, PrintedEdits, parse_patches
from rules.presence.edits import UNTERMINATED, Diff

SHA = b"0123456789abcdef0123456789abcdef01234567"
SAMPLES = {
    "refs": (output.parse_refs, SHA + b"\trefs/heads/main\n"),
    "parents": (output.parse_parents, b"%s %s\n" % (SHA, SHA)),
    "headers": (output.parse_headers, SHA + b" blob 12\nx missing\n"),
    "contents": (partial(output.parse_contents, names=[b"a", b"b"]), SHA + b" blob 2\nhi\nb missing\n"),
    "tree": (output.parse_tree, b"100644 name\0" + bytes(range(20))),
    "listing": (output.parse_listing, b"100644 blob %s\tname\0" % SHA),
    "commit": (
        partial(output.parse_commit, SHA.decode()),
        b"tree %s\nparent %s\nauthor a <b> 1700000000 -0330\nencoding latin1\n\ncaf\xe9\n" % (SHA, SHA),
    ),
    "changes": (output.parse_changes, b"%s\0:100644 000000 %s %s D\0name\0" % (SHA, SHA, SHA)),
    "renames": (output.parse_renames, b"%s\0:100644 100644 %s %s R090\0a\0b\0" % (SHA, SHA, SHA)),
    "edits": (
        lambda data: [[*PrintedEdits(it or b"")] for it in parse_patches(data).values()],
        b"a b\ndiff --git a/1 b/1\n--- a/1\n+++ b/1\n@@ -1,2 +1 @@ f\n-a\n-b\n+c\n\\ No newline at end of file\n",
    ),
    "merges": (output.parse_merges, b"1\0%s\0\0" % SHA + b"0\0%s\0file\0\0" % SHA),
}  # fmt: skip
NOISE = [b"", b"\0", b"\n", b" ", b"\t", b"-", b"+", b":", b"\xff", b"9" * 30, b"-1", b"@@", SHA]
AWKWARD = [
    b"", b"a", b"b", b"-a", b"+a", b"--- a/1", b"@@ -1 +1 @@", b"diff --git a/0 b/0", b"a\r", b"\rb",
    b"\\ No newline at end of file", b"Binary files a and b differ", b"\xff",
]  # fmt: skip


@pytest.mark.parametrize(("read", "sample"), SAMPLES.values(), ids=SAMPLES)
def test_damaged_output_is_read_or_refused(read, sample):
    assert read(sample)
    random, refused = Random(1), 0
    for _ in range(2000):
        data = sample * random.randint(1, 2)
        for _ in range(random.randint(1, 3)):
            at = random.randrange(len(data) + 1)
            data = data[:at] + random.choice(NOISE) + data[at + random.choice([0, 1, 5, 99]) :]
        try:
            read(data)
        except GitError:
            refused += 1
    assert refused


@pytest.mark.parametrize(("read", "sample"), SAMPLES.values(), ids=SAMPLES)
def test_a_megabyte_of_one_thing_ends(read, sample):
    """A reader that is quadratic in any of these meets the suite's timeout."""
    for unit in (sample[:7], b"1", b" ", b"\n@@ -1", b"100644 "):
        with suppress(GitError):
            read(sample[:-3] + unit * (1_000_000 // len(unit)))


def awkward_files(repo):
    random = Random(2)
    texts = [b"\n".join(random.choices(AWKWARD, k=random.randrange(8))) for _ in range(300)]
    commit = repo.commit("main", {str(n): text for n, text in enumerate(texts)})
    blobs = [repo.blob(commit, str(n)) for n in range(len(texts))]
    return texts, list(zip(blobs[::2], blobs[1::2], strict=True))


async def test_a_printed_diff_tells_the_same_as_its_parsed_hunks(repo):
    _, pairs = awkward_files(repo)
    async with LineComparer(repo.open()) as comparer:
        found = await comparer.hunks(pairs)

    def told(diff):
        places = [diff.around(start, start + size) for start in range(8) for size in (0, 2)]
        return diff.lines, diff.added, diff.removed, diff.balance, places

    for printed in found:
        assert told(PrintedDiff(printed)) == told(Diff([*PrintedEdits(printed)]))


async def test_edits_rebuild_the_new_file_whatever_its_lines_look_like(repo):
    texts, pairs = awkward_files(repo)
    found = await line_edits(repo.open(), pairs)

    def lines(text):
        *whole, rest = text.split(b"\n")
        return whole + [rest + UNTERMINATED] * bool(rest)

    for old, new, edits in zip(texts[::2], texts[1::2], found, strict=True):
        rebuilt = lines(old)
        for edit in reversed(edits):
            assert tuple(rebuilt[edit.old_start : edit.old_end]) == edit.removed
            assert tuple(lines(new)[edit.new_start : edit.new_end]) == edit.added
            rebuilt[edit.old_start : edit.old_end] = edit.added
        assert rebuilt == lines(new)


def test_a_commit_cannot_name_a_codec_that_only_python_has():
    data = b"tree %s\nauthor a <b> 1700000000 +0000\nencoding punycode\n\ncaf-dma" % SHA
    assert output.parse_commit(SHA.decode(), data).message == "caf-dma"


def test_a_submodule_has_no_content_as_newer_git_reports_it():
    reply = SHA + b" submodule\n" + SHA + b" blob 2\nhi\n"
    assert output.parse_contents(reply, [b"a:lib", b"b"]) == [None, ("blob", b"hi")]
