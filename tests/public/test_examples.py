"""Every config, comment, description and command line in the manual goes to the real parser.

What needs only git is also run. test_starts.py plays what needs a GitHub.
"""

import configparser
import json
import re
import shlex
import subprocess
from contextlib import redirect_stdout, suppress
from importlib.util import find_spec
from io import StringIO
from itertools import dropwhile
from pathlib import Path

import pytest
import typer
from ruamel.yaml import YAML
from typer.main import get_command

from bot import cli
from rules.config.parser import parse_config
from rules.language.comments import parse_comment
from rules.language.descriptions import KEYS, parse_description
from rules.language.references import NameScope
from rules.locks.labels import parse_labels
from rules.plans.parser import parse_plan
from tests.public import manual, surface
from tests.public.manual import DOCS, MANUAL, ROOT
from tests.support.commands import merge_train  # noqa: F401
from tests.support.repos import Repo, numbered

SCOPE = NameScope(
    channels=("stable", "beta", "canonical"),
    own_names=frozenset({"server", "acme/server"}),
    repo_names=frozenset({"server", "acme/server", "kernels", "acme/kernels"}),
)
COMMAND_LINE = get_command(cli.build_app())
OPTIONS = {it.split()[2] for it in surface.command_line() if it.startswith("option ")}
OFFLINE = {"audit", "fragments", "init", "landed", "lint", "notes", "rehearse", "verify"}
OTHER_PROGRAMS = {
    *("python3", "pip", "git", "docker", "heroku", "xargs", "sqlite3", "pg_dump", "echo", "mkdir"),
    *("set", "api", "api()", "export", "cd"),
}
"""Of these, only the shell's syntax is checked here."""
PLACES_IN_A_CONFIG = (
    "%s",
    "train: {%s}",
    "policies: [%s]",
    "policies: [{%s}]",
    "policies: [{when: {%s}, hold: why}]",
)
each_page = pytest.mark.parametrize("page", MANUAL, ids=manual.name_of)


def check_config(text):
    # An excerpt may name a channel that the rest of the file would declare.
    allowed = set() if "channels:" in text else {"unknown_channel"}
    assert {it.code for it in parse_config(text).problems} <= allowed, text


def check_inline_config(text):
    assert any(not parse_config(place % text).problems for place in PLACES_IN_A_CONFIG), text


def check_comment(text):
    parsed = parse_comment(text.replace("SHA", "4bacd509"), SCOPE)
    assert (parsed.problems, len(parsed.requests)) == ((), len(text.splitlines())), text


def check_description(text):
    parsed = parse_description(text, SCOPE)
    assert parsed.problems == (), text
    written = {kind for kind, key in KEYS.items() if re.search(rf"^{key}:(?! no$)", text, re.M)}
    assert {rule.kind for rule in parsed.rules} == written, text


def check_arguments(arguments):
    """Parses what follows `merge-train`, and runs nothing."""
    name, *rest = arguments
    if name == "COMMAND":
        name = "serve"
    command, rest = (
        (COMMAND_LINE, arguments) if name[0] == "-" else (COMMAND_LINE.commands[name], rest)
    )
    with redirect_stdout(StringIO()), suppress(typer.Exit):  # `--help` and `--version` exit.
        command.make_context(name, list(rest))


def shell_lines(block):
    lines = block.text.replace("\\\n", " ").splitlines()
    if block.language == "console":
        return [line[2:] for line in lines if line.startswith("$ ")]
    return [line for line in lines if line.strip() and not line.startswith("#")]


def check_systemctl(arguments):
    """It must start the unit that the page shows, and only one with `WantedBy` can be enabled."""
    [unit] = manual.blocks(DOCS / "deployment.md", "ini")
    assert arguments == ["enable", "--now", Path(unit.file).stem]
    assert "[Install]\nWantedBy=" in unit.text


def check_gcloud(arguments):
    """It names no file, so it deploys app.yaml. An old version with manual scaling would run on."""
    assert arguments == ["app", "deploy", "--stop-previous-version"]
    assert "manual_scaling" in YAML(typ="safe").load(ROOT / "app.yaml")


ARGUMENT_CHECKS = {
    "merge-train": check_arguments,
    "systemctl": check_systemctl,
    "gcloud": check_gcloud,
}


def check_shell_line(line):
    subprocess.run(["bash", "-n", "-c", line], check=True)
    words = shlex.split(line.partition(" > ")[0], comments=True)
    if re.fullmatch(r"\w+=.*", words[0]) and "$" in line:
        return  # An assignment of the sandbox's page, which test_starts.py runs.
    program, *arguments = dropwhile(re.compile(r"[A-Z_]+=").match, words)
    if check := ARGUMENT_CHECKS.get(Path(program).name):
        check(arguments)
    elif program.startswith("scripts/"):
        assert (ROOT / program).is_file(), line
    elif Path(program).name == "python":
        assert arguments[0] == "-m", line
        assert find_spec(arguments[1]), line
    else:
        assert Path(program).name in OTHER_PROGRAMS, line


def check_shell(block):
    for line in shell_lines(block):
        check_shell_line(line)


def check_workflow(block):
    assert "merge-train/**" in YAML(typ="safe").load(block.text)["on"]["push"]["branches"]


def check_pre_commit(block):
    [offered] = YAML(typ="safe").load(ROOT / ".pre-commit-hooks.yaml")
    [hook] = YAML(typ="safe").load(block.text)["repos"][0]["hooks"]
    assert hook["id"] == offered["id"]
    check_arguments([*offered["entry"].split()[1:], *hook["args"]])


def check_app_engine_settings(block):
    names = YAML(typ="safe").load(block.text)["env_variables"]
    assert {f"setting {name}" for name in names} <= set(surface.settings())
    assert block.file in (ROOT / "app.yaml").read_text()


def check_systemd_unit(block):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read_string(block.text)
    check_shell_line(unit["Service"]["ExecStart"])
    assert f"setting {unit['Service']['Environment'].partition('=')[0]}" in surface.settings()


def check_plan(block):
    parsed = parse_plan(f"```merge-train\n{block.text}```", SCOPE)
    assert parsed.plan.steps
    assert not parsed.problems


def check_image_labels(block):
    labels = block.text.replace("<component>", "app").replace("<sha>", "a" * 40)
    assert len(parse_labels(labels.encode())["app"].pull_requests) == labels.count("@")


BLOCK_CHECKS = {
    ("yaml", None): lambda block: check_config(block.text),
    ("yaml", manual.CONFIG): lambda block: check_config(block.text),
    ("yaml", ".github/workflows/ci.yml"): check_workflow,
    ("yaml", ".pre-commit-config.yaml"): check_pre_commit,
    ("yaml", "app-secrets.yaml"): check_app_engine_settings,
    ("ini", "/etc/systemd/system/merge-train.service"): check_systemd_unit,
    ("text", None): lambda block: check_comment(block.text),
    ("markdown", None): lambda block: check_description(block.text),
    ("merge-train", None): check_plan,
    ("properties", None): check_image_labels,
    ("sh", None): check_shell,
    ("console", None): check_shell,
}
[FRAGMENT] = manual.blocks(DOCS / "fragments.md", "json")
"""It is committed to `clone`, where the page's own command validates it."""


@pytest.mark.impure
@each_page
def test_every_block_is_valid(page):
    for block in manual.blocks(page):
        if block != FRAGMENT:
            kind = (block.language, block.file)
            assert kind in BLOCK_CHECKS, f"No test knows this kind of block:\n{block.text}"
            BLOCK_CHECKS[kind](block)


def inline_commands(page):
    """A command's bare name is only a mention, and three checks have names that look alike."""
    commands = [it for it in manual.spans(page) if re.match(r"merge-train (?!tip$|lock$|/)", it)]
    bare = {it for it in commands if re.fullmatch(r"merge-train \w[\w-]*", it)}
    assert {it.split()[1] for it in bare} <= set(cli.COMMANDS)
    return [it for it in commands if it not in bare]


@each_page
def test_every_inline_example_is_valid(page):
    for text in manual.spans(page):
        if text.startswith("/merge-train"):
            check_comment(text)
        elif text.partition(": ")[0] in KEYS.values():
            check_description(text)
        elif re.match(r"\{?[a-z_]+: ", text):
            check_inline_config(text)
        elif text.startswith("python -m "):
            assert find_spec(text.split()[2].removesuffix(".NAME")), text
        elif text.startswith("--") and page.name != "measurements.md":
            assert text.split()[0] in OPTIONS, text
        else:
            assert not re.match(r"(docker|gcloud|heroku|pip|systemctl) .* ", text), (
                f"Put this command in a block, where it is checked: {text}"
            )
    for line in inline_commands(page):
        check_arguments(shlex.split(line)[1:])


@pytest.fixture
def clone(tmp_path):
    """#1 was picked onto `beta`, and #3 conflicts with it."""
    repo = Repo(tmp_path / "app")
    fragment = {f".lil/changes/{json.loads(FRAGMENT.text)['id']}.json": FRAGMENT.text}
    repo.commit("main", {name: numbered(name) for name in ("cache.py", "server.py")} | fragment)
    for number, name in enumerate(["cache.py", "server.py", "cache.py"], 1):
        change = {name: numbered(name, l2=f"change {number}")}
        repo.pull(number, repo.commit(f"change-{number}", change, on="main"))
    repo.branch("beta", "main")
    repo.pick("beta", "change-1", "Shard the cache (#1)")
    subprocess.run(["git", "clone", "-q", repo.path, tmp_path / "clone"], check=True)
    return tmp_path / "clone"


def test_what_needs_only_git_runs_and_prints_what_is_shown(clone, merge_train, monkeypatch):  # noqa: F811
    monkeypatch.chdir(clone)
    ran = set()

    def run(line):
        line, _, file = line.partition(" > ")
        program, *arguments = shlex.split(line)
        if program != "merge-train":
            return subprocess.run([program, *arguments], check=True)
        result = merge_train(*arguments)
        ran.add(arguments[0])
        may_find_something = arguments[0] in ("landed", "rehearse", "audit")
        assert result.status <= may_find_something, (line, result)
        if file:
            Path(file).write_text(result.out, encoding="utf-8")
        return result.out

    def is_offline(line):
        return line.startswith(("git fetch", "mkdir", *(f"merge-train {it} " for it in OFFLINE)))

    for page in sorted(MANUAL, key=lambda page: page.name != "cli.md"):
        for block in manual.blocks(page, "sh", "console"):
            lines = shell_lines(block)
            if page.name != "measurements.md" and any(map(is_offline, lines)):
                printed = "".join(f"$ {line}\n{run(line)}" for line in lines)
                if block.language == "console":
                    manual.assert_shown(page, block.text, printed)
        for line in filter(is_offline, inline_commands(page)):
            run(line)
    assert ran == OFFLINE
