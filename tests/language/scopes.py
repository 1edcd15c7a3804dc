from rules.language.scope import Scope

VLLM = Scope(
    channels=("beta", "canonical"),
    own_names=frozenset({"vllm", "acme/vllm"}),
    repo_names=frozenset({"vllm", "acme/vllm", "b12x", "acme/b12x", "docker", "acme/docker"}),
)


def brief(rule):
    """A declaration in one line, with only what is set."""
    words = [rule.subject, rule.kind.value, rule.target]
    words += [rule.likeness.value] if rule.likeness != "same" else []
    words += [f"in {'+'.join(rule.channels)}"] if rule.channels else []
    words += [f"({rule.why})"] if rule.why else []
    return " ".join(str(word) for word in words if word)
