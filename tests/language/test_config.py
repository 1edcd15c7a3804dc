import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

import pytest
from pydantic import TypeAdapter

from rules.config import layout
from rules.config.document import MAX_CONFIG_BYTES, parse_document
from rules.config.parser import parse_config
from rules.config.settings import (
    Between,
    Config,
    FragmentSettings,
    Glob,
    ProjectPointer,
    TrainSettings,
)
from rules.config.validation import ParseContext, validate
from rules.language.references import NameScope
from tests.language.scopes import brief

FULL = """\
version: 1
mode: report
repos:
  vllm: acme/vllm
  b12x: https://github.com/acme/b12x.git
  docker: acme/images
channels:
  canonical:
    branches: {vllm: dev/next, b12x: master, docker: main}
  beta:
    branches: {vllm: beta, b12x: beta, docker: main}
    promotes_to: canonical
    twins: require
    auto_port: true
    expected_differences: {b12x: [pyproject.toml, docs/]}
fragments:
  format: lil
  required_in: [beta]
train:
  required_checks: [ci]   #1 in importance
  pr_checks: [dco]
  may_bypass: code_scanning
  may_skip: [docs]
  approvals: 1
  method: squash
  slots: 2
  sign_offs: [gpu]
  landing: api
  start_timeout: 90s
  timeout: 2h
overrides:
  docker: {fragments: {required_in: []}, train: {required_checks: []}}
rules:
  #928 crashed servers
  - {pr: vllm#928, take_with: [vllm#950], why: "#928 drops replies, café"}
  - {pr: vllm#961, needs: [b12x#454], twins: [vllm#962], in: beta}
"""


def config_of(content):
    reading = parse_config(content)
    assert reading.problems == ()
    return reading.value


def problems_of(content):
    reading = parse_config(content)
    assert reading.value is None
    return [(each.code, each.line, each.suggestion) for each in reading.problems]


def test_every_key_is_read():
    config = config_of(FULL)
    assert config.mode == "report"
    assert config.repos == {"vllm": "acme/vllm", "b12x": "acme/b12x", "docker": "acme/images"}
    beta = config.channels["beta"]
    assert (beta.promotes_to, beta.twins, beta.auto_port) == ("canonical", "require", True)
    assert beta.expected_differences == {"b12x": ("pyproject.toml", "docs/**")}
    assert config.settings_of("vllm").train == TrainSettings(
        required_checks=("ci",),
        pr_checks=("dco",),
        may_skip=("docs",),
        may_bypass=("code_scanning",),
        approvals=1,
        method="squash",
        slots=2,
        sign_offs=("gpu",),
        landing="api",
        start_timeout=90,
        timeout=7200,
    )
    assert [(brief(rule), rule.line) for rule in config.rules] == [
        ("vllm#928 take_with vllm#950 (#928 drops replies, café)", 35),
        ("vllm#961 needs b12x#454 in beta", 36),
        ("vllm#961 twins vllm#962 in beta", 36),
    ]


def test_an_override_replaces_only_the_keys_that_it_sets():
    docker = config_of(FULL).settings_of("docker")
    assert docker.fragments == FragmentSettings("lil", required_in=())
    assert (docker.train.required_checks, docker.train.approvals) == ((), 1)


def test_an_override_may_change_the_format_or_turn_fragments_off():
    config = config_of(
        "repos: {a: o/a, b: o/b, c: o/c}\n"
        "fragments: {format: custom, pattern: news/*.json, schema: ./news.schema.json}\n"
        "overrides: {b: {fragments: {format: towncrier}}, c: {fragments: {format: none}}}"
    )
    assert config.settings_of("a").fragments.schema == "news.schema.json"
    assert config.settings_of("b").fragments == FragmentSettings("towncrier")
    assert config.settings_of("c").fragments.format is None


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "---\n", "train:\n  approvals:\nrules:\n"])
def test_what_is_empty_is_unset(text):
    assert config_of(text) == Config()


def test_a_pointer_names_its_home():
    assert config_of("version: 1\nproject: acme/vllm\n") == ProjectPointer("acme/vllm")


@pytest.mark.parametrize(
    "rule",
    [
        "    needs: #12",
        "    needs: b12x #12",
        "    needs: b12x#1 #12",
        "    needs: b12x#1, #12",
        "    needs: [#12]",
        "    needs: [b12x#1, #12]",
        "    needs: [b12x #12]",
        "    needs: [b12x#1, #12,\n      b12x#3]",
        "    hold: #12 broke it",
        "  - {pr: #12, needs: b12x#1}",
        "      #12",
    ],
)
def test_a_number_that_yaml_eats_is_never_a_dropped_rule(rule):
    text = f"rules:\n  - pr: vllm#1\n    after: vllm#2\n{rule}\nmode: report\n"
    assert problems_of(text) == [("unquoted_hash", 4, "")]


def test_a_bare_number_as_a_list_item_is_not_dropped():
    text = "rules:\n  - pr: vllm#1\n    needs:\n      - vllm#2\n      - #12\n      - vllm#3\n"
    assert problems_of(text) == [("unquoted_hash", 5, "")]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("{pr: 1, needs: 12}", ["#1 needs #12"]),
        ("{pr: '#1', needs: 'b12x #2, b12x#3'}", ["#1 needs b12x#2", "#1 needs b12x#3"]),
        ("{pr: [a#1, a#2], hold: true}", ["a#1 hold", "a#2 hold"]),
        ("{pr: a#1, hold: in beta}", ["a#1 hold (in beta)"]),
        ("{pr: a@4bacd509, supersedes: a#96}", ["a@4bacd509 supersedes a#96"]),
        ("{pr: a#1, landed_as: 1234e67}", ["a#1 landed_as @1234e67"]),
        ("{pr: a#1, landed_as: 0123456}", ["a#1 landed_as @0123456"]),
        ("{pr: a#1, twins: [a#9 (adapted: API)]}", ["a#1 twins a#9 adapted (API)"]),
        ("{pr: a#1, twins: none, why: a trial}", ["a#1 twins (a trial)"]),
        ("{<<: {pr: a#1, after: a#2}, after: a#3}", ["a#1 after a#3"]),
    ],
)
def test_rules_are_read_as_meant(entry, expected):
    assert [brief(rule) for rule in config_of(f"rules: [{entry}]").rules] == expected


@pytest.mark.parametrize("name", ["3.10", "on", "no", "010", "1e3", "2024-01-01"])
def test_a_name_stays_as_it_is_written(name):
    config = config_of(f"channels:\n  {name}:\n    branches: {{app: {name}}}\n")
    assert config.channels[name].branches == {"app": name}


def test_one_value_is_a_list_of_one():
    assert config_of("train: {required_checks: ci}").defaults.train.required_checks == ("ci",)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mode: report\nmode: enforce", ("repeated_key", 2, "")),
        ("rules:\n- pr: a#1\n  needs: a#2\n  needs: a#3", ("repeated_key", 4, "")),
        ("version: 1\nchanels: {}", ("unknown_key", 2, "channels")),
        ("train:\n  required-checks: []", ("unknown_key", 2, "required_checks")),
        ("rules:\n- {pr: a#1, need: a#2}", ("unknown_key", 2, "needs")),
        ("channels:\n  a:\n    branch: main", ("unknown_key", 3, "branches")),
    ],
)
def test_a_repeated_or_misspelt_key_is_an_error(text, expected):
    assert problems_of(text) == [expected]


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + FULL.encode(),
        FULL.replace("\n", "\r\n").encode(),
        FULL.replace("\n", "\r").encode(),
        FULL.replace(" ", "\u00a0").encode(),
        FULL.encode("utf-16"),
        codecs.BOM_UTF16_BE + FULL.encode("utf-16-be"),
        "\ufeff" + FULL,
    ],
    ids=range(7),
)
def test_a_config_reads_the_same_however_it_was_saved(saved):
    assert config_of(saved) == config_of(FULL)


BETA = "channels:\n  beta:\n    branches: main\n"
BOMB = "a: &a0 [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("version: 2", ("bad_choice", 1, "")),
        ("mode: enforced", ("bad_choice", 1, "enforce")),
        ("- a", ("wrong_shape", 1, "")),
        ("train:\n  slots: 0", ("out_of_range", 2, "")),
        ("train:\n  approvals: yes", ("wrong_shape", 2, "")),
        ("train:\n  timeout: 30", ("wrong_shape", 2, "")),
        ("repos: {a: just-a-name}", ("wrong_shape", 1, "")),
        ("repos:\n  a: o/a\n  b: O/A", ("repeated_repo", 3, "a")),
        ("repos: {vllm: o/a}\noverrides: {vlm: {}}", ("unknown_repo", 2, "vllm")),
        ("channels: {a: {branches: {x: main, y: main}}}", ("unknown_repo", 1, "")),
        ("channels: {a: {branches: --upload-pack=x}}", ("wrong_shape", 1, "")),
        ("channels: {a: {branches: a..b}}", ("wrong_shape", 1, "")),
        ("channels: {a: {branches: {}}}", ("empty_value", 1, "")),
        ("channels: {a b: {branches: main}}", ("wrong_shape", 1, "")),
        ("channels:\n  a:\nmode: report", ("missing_key", 2, "")),
        (BETA + "    promotes_to: bta", ("unknown_channel", 4, "beta")),
        (BETA + "    promotes_to: beta", ("promotion_cycle", 4, "")),
        (BETA + "    twins: require", ("missing_key", 2, "")),
        (BETA + "fragments: {required_in: beta}", ("missing_key", 4, "")),
        (BETA + "rules: [{pr: a#1, needs: a#2, in: bet}]", ("unknown_channel", 4, "beta")),
        (BETA + "rules: [{pr: a#1, needs: a#2, in: []}]", ("empty_value", 4, "")),
        ("fragments: {format: custom, pattern: a/*}", ("missing_key", 1, "")),
        ("fragments: {format: custom, pattern: '*.json', schema: s}", ("wrong_shape", 1, "")),
        ("fragments: {format: custom, pattern: a/*, schema: ../s}", ("wrong_shape", 1, "")),
        ("fragments:\n  format: lil\n  schema: s", ("not_for_format", 3, "")),
        ("project: o/a\nmode: report", ("pointer_with_settings", 2, "")),
        ("project:", ("empty_value", 1, "")),
        ("rules:\n- needs: a#1", ("missing_key", 2, "")),
        ("rules:\n- pr: a#1", ("empty_rule", 2, "")),
        ("rules:\n- pr: a#1\n  needs:\n  why: x", ("empty_value", 3, "")),
        ("rules:\n- pr: a#1\n  needs:\n  - b#2\n  - '#3'", ("ambiguous_reference", 5, "b#3")),
        ("rules:\n- pr: a#1\n  twins: none", ("missing_reason", 2, "")),
        ("rules:\n- pr: a#1\n  needs: a#1-99999999", ("range_too_long", 3, "")),
        ("train:\n\tslots: 1", ("bad_yaml", 2, "")),
        ("mode: report\ntrain: {slots: 1\nrules: []\n", ("bad_yaml", 2, "")),
        ("mode: report\n---\nmode: enforce", ("bad_yaml", 2, "")),
        ("%YAML 1.3\n---\n", ("bad_yaml", 1, "")),
        ('a: "\\UFFFFFFFF"', ("bad_yaml", 1, "")),
        ("mode: report\n# caf\xe9".encode("latin-1"), ("bad_encoding", 2, "")),
        ("mode: report".encode("utf-16-le"), ("bad_encoding", 1, "")),
        ("mode: report".encode("utf-32"), ("bad_encoding", 1, "")),
        ("mode: report\n? [a]\n: b", ("wrong_shape", 2, "")),
        ("mode: report\ntrain: *gone", ("bad_yaml", 2, "")),
        ("mode: report\n\x07", ("bad_encoding", 2, "")),
        ("#" * (MAX_CONFIG_BYTES + 1), ("too_large", None, "")),
        ("- " * 100_000, ("too_deep", 1, "")),
        ("[" * 100_000, ("too_deep", 1, "")),
        ("rules: &loop [*loop]", ("too_deep", 1, "")),
        (BOMB, ("too_many_values", 4, "")),
        ("rules:\n" + "- {pr: a#1-100, needs: a#1-100}\n" * 3, ("too_many_rules", 3, "")),
        (
            "repos:\n" + "".join(f" r{n}: o/r{n}\n" for n in range(101)),
            ("too_many_entries", 102, ""),
        ),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_broken_config_gives_the_line(text, expected):
    assert problems_of(text) == [expected]


def test_every_problem_is_reported_at_once_in_the_order_of_the_file():
    text = "mode: x\ntrain:\n  slot: 1\n  method: ff\nrules:\n- {pr: a#1, needs: what}\n"
    assert [line for _, line, _ in problems_of(text)] == [1, 3, 4, 6]


def test_a_field_alone_declares_a_key():
    @dataclass
    class Item:
        name: str
        count: Annotated[int, Between(0, 3)] = 0

    @dataclass
    class Section:
        items: tuple[Item, ...] = ()
        paths: Mapping[str, tuple[Glob, ...]] = field(default_factory=dict)

    def parse(text):
        adapter = TypeAdapter(layout._type_of(Section))
        value, problems = validate(adapter, parse_document(text).root, ParseContext(NameScope(())))
        return value or [(each.code, each.line, each.key) for each in problems]

    assert parse("items: {name: a, count: 2}\npaths: {web: site/}") == Section(
        (Item("a", 2),), {"web": ("site/**",)}
    )
    assert parse("items:\n- name: a\n- count: 4") == [
        ("out_of_range", 3, "items.count"),
        ("missing_key", 3, "items"),
    ]
