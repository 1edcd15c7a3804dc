"""The bot's words that the oracle goes by. It knows no more of the bot than a person would."""

QUEUED = "Queued for"
TRYING = "Testing this without landing it"
TRIED = "**The trial "
CANCELLED = "Taken off the train"
LEFT = "**Left the train.**"
HALFWAY = "A landing stopped halfway."
RELEASED = "no longer waits for this"
STOPPED = "The train has stopped."
PAUSED = "train is paused"
PRESENT = "already on the branch"
LANDED_EARLIER = "**landed**"
PLACE = "**Train:** "
NOT_ADOPTED = "The block has changed"
FAULT = "internal error"
NO_ACCESS = "Queueing needs write access"
UNNAMED = "counts from an App only if"
UNSEEN = "you may not have seen"
WAIVED = "Waived"
HALF_RELEASED = "has stopped, with its tag made in"
INCOMPLETE = "store was lost or restored, and the release"
NOT_TESTED = "forced, not tested"
TO_LAND = "land it, comment"

UNLABELLED = "which takes it out of the queue."
LAPSED = "none applies to it any more"
FAILED = "on the test merge for"
BLAMED = (FAILED, "did not finish within")
IN_THE_QUEUE = "It has been queued."
CONFLICTS = "conflicts"
NOT_MERGED = ("GitHub refused to merge", "before it could be merged")
NOT_PUSHED = "refused the push"
REWORDED = "now closes other issues"
NEVER_EARNED = (
    "would not give the bot",
    "shares no history",
    "never started",
    "its diff does not show",
)
"""Reasons for leaving to which no story gives cause."""
