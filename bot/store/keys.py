"""The JSON keys of each class that is stored.

`name` keeps the field of that name. After a field is renamed, `key=field` keeps it under the key
that stores have. After a field is removed, `-key` skips what they still hold.
"""

from bot.store.copies.issue_copies import IssueCopy
from bot.store.copies.repo_copies import RefreshCursors
from bot.store.hints import WebhookHint
from bot.store.locations import ChangeLocations, ChannelLocation, RenderedRule
from bot.store.outbox import OutboxMessage
from bot.store.plans import RenderedPlan, RenderedPlanStep
from bot.store.train_history import HistoryRecord, QueueRequest
from bot.store.twins import TwinBranchState
from bot.store.verdicts import RenderedFinding, RenderedVerdict
from rules.audit import record
from rules.audit.blame import FileDifference
from rules.audit.comparison import TargetRow
from rules.audit.mainline import UndoneRevert
from rules.channel_rotation import PullMove, Rotation
from rules.channels import ChannelRename, KnownChannels
from rules.checks.old_breakage import Breakage
from rules.checks.snapshot import FragmentBaseline, KnownHead, OverrideRecord
from rules.config.settings import FragmentSettings
from rules.findings import RuleSource
from rules.keys import Branch, CommitKey, PullKey
from rules.plans import record as plans
from rules.plans.plan import Exclusion, Plan, PlanStep
from rules.project import Channel, Repo
from rules.pulls import Pull
from rules.releases.record import Release, ReleasePart
from rules.rulebook.rule import Rule
from rules.train import state
from rules.train.candidates import Candidate, CandidatePart, CiRun, CiVerdict, PullMerge
from rules.train.causes import Cause, CheckNote
from rules.train.ci_history import FinishedRun
from rules.train.entries import BranchTarget, QueuedPull, QueueEntry, Stall
from rules.train.head_waits import HeadWaits
from rules.train.queue_label import LabelPin
from rules.twins.auto_port import AutoPortCursor
from rules.twins.rejections import Rejection
from rules.twins.requests import TwinConflict, TwinOutcome, TwinProgress, TwinRequest, TwinStep
from rules.vocabulary import Declaration, Reference

KEYS: dict[type, str] = {
    TargetRow: "commit subject pr",
    UndoneRevert: "sync pr on_source commit reverts",
    FileDifference: "path ahead behind expected",
    record.Audit: """
        source target parts plan places shared of_channels left_out withheld shared_parts since
        remarks
    """,
    record.Remark: "number note",
    record.RepoAudit: """
        repo source_name target_name source target ancestor entries target_rows differences vanished
        queued=open noted remaining obstacle undone common
    """,
    record.AuditEntry: """
        key commits title author standing=status state evidence matches files other_version
        by_subject inverse is_revert summary proofs remarks=notes twins needs awaited excuse
        take_with has_own_title landed_at is_new
    """,
    record.AuditNote: "by text repo",
    record.LinkedChange: "key progress through review reviewer review_url is_included",
    record.MentionedPull: "key title author remarks=notes is_draft is_queued twins",
    record.RepoLabel: "name url private",
    record.LeftOut: "key conflicts waits_for",
    Rule: "kind subject target source why likeness channels",
    Breakage: "config first_config old red seen installed_at",
    FragmentBaseline: "commit settings",
    KnownHead: "pull head base target commits paths copied",
    KnownChannels: "home current former renames",
    ChannelRename: "old new seen_at",
    Channel: "name branches found_by",
    Rotation: "marker channel reply_to moves",
    PullMove: "pull old new queued overridden result refusal",
    OverrideRecord: "head base identities by why",
    FragmentSettings: """
        format required_in exempt_paths exempt_labels pattern schema changelog directory
    """,
    RuleSource: "origin repo number path line anchor author trusted",
    PullKey: "repo number",
    CommitKey: "repo sha",
    Branch: "repo name",
    plans.EditHistory: "editors ends starts",
    Plan: "channel steps rules exclusions checklist",
    PlanStep: "change head note line",
    Exclusion: "change why line",
    plans.PlanRecord: "terms=resolved draft seen result signatures complete closed closing retired",
    plans.ResolvedPlan: "text channel by steps rules checklist repos drafted",
    plans.ResolvedStep: "key head note",
    plans.BlockVersion: "digest at",
    plans.PlanResult: "parts at",
    plans.LandedCommit: "branch commit tree",
    plans.ChecklistSignOff: "item result by",
    plans.PendingClose: "pull successors",
    Repo: "id full_name default_branch private",
    Pull: """
        key title author body state head head_branch base base_commit merge_commit draft labels
        stack_base fork landed seen_open merged_at
    """,
    Cause: "code branch pull others checks names commit count detail written_in changes",
    CheckNote: "name result url",
    PullMerge: """
        entry pull head commit tree present first=first_commit bases=parent_heads method
        message_digest by_union
    """,
    CandidatePart: """
        branch base commit tree merges checks method squash as_is=ci_on_commit undone=masked
        tested_as
        untested
    """,
    state.Train: """
        entries candidates landings freezes holds=branch_holds pauses blames=last_failures sign_offs
        verdicts record=recent_results arrivals=just_landed tracks=targets entry_count
        candidate_count place_count runs scoped_landings
    """,
    QueueEntry: """
        id members channel by at priority hotfix trial group=plan place waits urgent=completes_unit
        final=partly_landed clash=conflicts_with doubt=pending_failure stall cancellations salt
        just_met=landed_needs sets_rules=changes_config cancelled_by by_policy policy_priority
        failures likely_to_fail ready_at has_waited estimate scopes touches_all
        forced waivers
    """,
    QueuedPull: """
        pull head branch base rules title commits as_merge follows times_closed needs_approval
        method label keywords
    """,
    LabelPin: "at event shown",
    Stall: "cause under=digest",
    Candidate: """
        id name entries parts verdict built_at pushed_at idle_since probe reused squash_name
        passed_on_heads
    """,
    CiVerdict: "outcome cause run",
    CiRun: "name commits bases",
    FinishedRun: "candidate trees branches failed seconds scopes",
    state.LandingIntent: "candidate order moved children by_api closes",
    state.ClosingIssues: "pull issues at",
    state.StackedPull: "pull base branch",
    state.Freeze: "channel by why at cause repo tips restored",
    state.BranchHold: "branches owed",
    state.QueuePause: "branch tip cause parked scopes forced",
    state.LastFailure: "cause pulls scopes",
    state.ScopedLanding: "branch base commit scopes",
    state.SignOff: "trees=trees_digest name by landed",
    state.LandedPull: "branch merge by at merged closes shown",
    BranchTarget: """
        tip channels slots checks sign_offs batches reuses=reuses_ci method timeout retries
        batch_size batch_wait scopes
    """,
    Release: "tag channel parts at by reply_to marker prerelease state",
    ReleasePart: "branch commit",
    AutoPortCursor: "highest waiting",
    TwinRequest: "marker changes source target reply_to seen landed label kind by why",
    TwinProgress: "steps outcomes",
    Rejection: "twin by url",
    TwinStep: "key after",
    TwinOutcome: """
        key result twins stacked_on mended=fixed keeps_others clash refusal rejection follows
        resolved_by
    """,
    TwinConflict: "files branch onto head commits replaces collides_with builds_on",
    Reference: "repo number commit",
    Declaration: "kind subject target why likeness channels line",
    IssueCopy: "repo number title author body is_open",
    RefreshCursors: """
        pulls comments issues failures retry_at cut_off=git_down reviewed=review_counts labels_since
        unread_labels issue_counts installed_at quiet_pulls dormant_pulls updated_pulls
    """,
    WebhookHint: """
        action installation_id repository_id repository_name number merged body_edited issue_version
        former_version comment_id review_id ref head_sha app_id sender_login post_author post_url
        posted_at reviewed=review_sha text former_text check_name check_result button label
    """,
    OutboxMessage: "marker repo to body reaction writers authors",
    RenderedPlan: "title channel phase opening steps rest private",
    RenderedPlanStep: "key state line follows mates",
    TwinBranchState: "own reported pushed asked_by",
    HistoryRecord: "kind at by requests cause candidate parts about",
    QueueRequest: "entry by channel heads priority hotfix trial group=plan forced waivers",
    RenderedVerdict: """
        conclusion headline findings channels unit follows head private outside state reason
        next_step needs_person waits
    """,
    HeadWaits: "head branch causes checks scopes can_queue tip",
    RenderedFinding: "code severity waived channel about title detail step source",
    ChangeLocations: "head places rules private",
    ChannelLocation: "channel branch state evidence commits detail",
    RenderedRule: "kind statement reason source",
}
