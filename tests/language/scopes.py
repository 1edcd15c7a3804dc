from rules.language.references import NameScope
from rules.membership import RepoConfigFile, membership_of
from rules.project import Repo

VLLM = NameScope(
    channels=("beta", "canonical"),
    own_names=frozenset({"vllm", "acme/vllm"}),
    repo_names=frozenset({"vllm", "acme/vllm", "b12x", "acme/b12x", "docker", "acme/docker"}),
)

_CONFIG = """
repos: {vllm: acme/vllm, b12x: acme/b12x}
channels:
  beta: {branches: integration/beta, promotes_to: canonical}
  canonical: {branches: {vllm: dev/next, b12x: master}}
"""
PROJECT = membership_of(
    1,
    [
        RepoConfigFile(Repo(1, "acme/vllm", "main"), _CONFIG),
        RepoConfigFile(Repo(2, "acme/b12x", "master"), "project: acme/vllm"),
    ],
)


def brief(rule):
    """A declaration in one line, with only what is set."""
    words = [rule.subject, rule.kind.value, rule.target]
    words += [rule.likeness.value] if rule.likeness != "same" else []
    words += [f"in {'+'.join(rule.channels)}"] if rule.channels else []
    words += [f"({rule.why})"] if rule.why else []
    return " ".join(str(word) for word in words if word)
