from dataclasses import replace

import pytest

from rules.membership import RepoConfigFile, find_homes, membership_of
from rules.project import Repo

HOME = """\
repos: {vllm: acme/vllm, kernels: Acme/B12X}
channels:
  beta:
    branches: {vllm: beta, kernels: next}
    expected_differences: {kernels: VERSION}
  stable: {branches: main}
train: {approvals: 2}
overrides: {kernels: {train: {slots: 1}}}
"""
POINTER = "project: acme/vllm"


def files(vllm=HOME, b12x=POINTER, tools=None):
    return [
        RepoConfigFile(Repo(1, "acme/vllm", "main"), vllm),
        RepoConfigFile(Repo(2, "acme/b12x", "master"), b12x),
        RepoConfigFile(Repo(3, "acme/tools", "trunk"), tools),
    ]


def codes(found):
    return [(each.repo, each.problem.code) for each in found]


def branches(membership):
    return {name: channel.branches for name, channel in membership.project.channels.items()}


def test_repositories_that_agree_form_one_project():
    membership = membership_of(2, files())
    assert membership == membership_of(1, files())
    assert find_homes(files()) == {1: 1, 2: 1, 3: 3}
    assert membership.project.aliases == {1: "vllm", 2: "kernels"}
    assert branches(membership) == {
        "beta": {1: "beta", 2: "next"},
        "stable": {1: "main", 2: "main"},
    }
    assert (membership.train(2).approvals, membership.train(2).slots) == (2, 1)
    assert membership.expected_differences("beta", 2) == ("VERSION",)
    assert membership.expected_differences("beta", 1) == ()
    assert membership.problems == membership.notices == ()


def test_with_no_file_a_repository_is_its_own_project_with_one_channel():
    membership = membership_of(3, files())
    assert branches(membership) == {"trunk": {3: "trunk"}}
    assert membership.fragments(3).format is None
    assert membership.problems == ()


@pytest.mark.parametrize("b12x", [None, "project: acme/tools", "mode: report"])
def test_listing_a_repository_does_not_govern_it(b12x):
    membership = membership_of(1, files(b12x=b12x))
    assert list(membership.project.repos) == [1]
    assert branches(membership)["beta"] == {1: "beta"}
    assert codes(membership.notices) == [(1, "not_joined")]
    assert membership.problems == ()
    assert find_homes(files(b12x=b12x))[2] == 2


@pytest.mark.parametrize(
    ("home", "code"),
    [("acme/vllm", "not_invited"), ("acme/b12x", "not_invited"), ("acme/gone", "home_unreachable")],
)
def test_pointing_at_a_project_does_not_join_it(home, code):
    all_files = files(tools=f"project: {home}")
    assert 3 not in membership_of(1, all_files).project.repos
    assert codes(membership_of(3, all_files).problems) == [(3, code)]


def test_a_listed_repository_out_of_reach_is_a_notice():
    assert codes(membership_of(1, files()[:1]).notices) == [(1, "repo_unreachable")]


@pytest.mark.parametrize("broken", [0, 1])
def test_a_broken_file_gives_its_problems_and_the_last_valid_project(broken):
    all_files = files()
    file = all_files[broken]
    all_files[broken] = replace(file, content="mode: [", last_valid=file.content)
    membership = membership_of(2, all_files)
    assert membership.project == membership_of(2, files()).project
    assert codes(membership.problems) == [(file.repo.id, "bad_yaml")]


def test_a_deleted_file_is_no_config_whatever_was_valid_before():
    file = RepoConfigFile(Repo(1, "acme/vllm", "main"), None, last_valid=HOME)
    assert branches(membership_of(1, [file])) == {"main": {1: "main"}}


def test_the_home_must_list_itself():
    membership = membership_of(1, files(vllm="repos: {b12x: acme/b12x}"))
    assert codes(membership.problems) == [(1, "home_not_listed")]


def test_without_repos_a_file_may_use_only_its_own_name():
    own = membership_of(3, files(tools="channels: {lts: {branches: {tools: '3.10'}}}"))
    assert (branches(own), own.problems) == ({"lts": {3: "3.10"}}, ())
    other = membership_of(3, files(tools="channels: {lts: {branches: {vllm: main}}}"))
    assert codes(other.problems) == [(3, "unknown_repo")]


def test_a_renamed_repository_stays_until_another_takes_its_name():
    home, member, _ = files()
    renamed = RepoConfigFile(Repo(2, "acme/new", "master"), POINTER, former_names=("acme/b12x",))
    assert find_homes([home, renamed]) == {1: 1, 2: 1}
    successor = replace(member, repo=Repo(4, "acme/b12x", "main"))
    assert find_homes([home, successor, renamed]) == {1: 1, 2: 2, 4: 1}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (None, 1),
        ("Kernels", 2),
        ("b12x", 2),
        ("ACME/b12x", 2),
        ("tools", 3),
        ("x/b12x", None),
        ("y", None),
    ],
)
def test_a_written_name_resolves_to_an_id(written, expected):
    assert membership_of(1, files()).resolve(written, here=1) == expected


def test_a_scope_knows_each_name_of_its_repository():
    scope = membership_of(1, files()).scope(2)
    assert scope.own_names == {"kernels", "b12x", "acme/b12x"}
    assert scope.channels == ("beta", "stable")
    assert "tools" in scope.repo_names


@pytest.mark.parametrize(("name", "expected"), [("trunk", []), ("main", [(3, "unknown_channel")])])
def test_without_channels_a_setting_names_the_default_branch(name, expected):
    membership = membership_of(3, files(tools=f"fragments: {{format: lil, required_in: {name}}}"))
    assert membership.fragments(3).required_in == (name,)
    assert codes(membership.problems) == expected
