"""A rule, said as a sentence."""

from bot.report.markdown import code, listed, text
from bot.report.names import Names
from rules.findings import SourceKind
from rules.rulebook.rule import Rule
from rules.vocabulary import Likeness, RuleKind

_VERBS = {
    RuleKind.NEEDS: "needs",
    RuleKind.AFTER: "goes after",
    RuleKind.TAKE_WITH: "must be taken with",
    RuleKind.TWINS: "is a twin of",
    RuleKind.SUPERSEDES: "supersedes",
    RuleKind.INCLUDES: "includes",
    RuleKind.PAIRS_WITH: "pairs with",
    RuleKind.LANDED_AS: "landed as",
}
_TWINS = {Likeness.ADAPTED: "is an adapted twin of", Likeness.PARTIAL: "is a partial twin of"}


def describe_rule(rule: Rule, names: Names, titled: bool = True) -> str:
    """With no full stop, and without its reason."""
    name = names.titled if titled else names.ref
    if rule.target is None:
        claim = "is held" if rule.kind is RuleKind.HOLD else "needs no twin"
    else:
        claim = f"{_TWINS.get(rule.likeness, _VERBS[rule.kind])} {name(rule.target)}"
    limit = f", in {listed([text(each) for each in rule.channels])} only" if rule.channels else ""
    return f"{name(rule.subject)} {claim}{limit}"


def describe_reason(rule: Rule, names: Names) -> str:
    why = names.why(rule)
    if why and rule.source.origin is SourceKind.FRAGMENT:
        return f"The fragment {code(rule.why)} is required."
    return f"Reason: “{why}”" if why else ""
