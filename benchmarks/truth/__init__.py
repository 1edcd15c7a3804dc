"""Whether a pull request is on a branch, told from plain git output and the standard library.

It is the yardstick for presence, so it shares no code with it. Presence compares the tip with the
file as it was before the change. This replays the branch's diffs one by one. Both go by the same
definitions, such as how much of a hunk makes a move, so it cannot show that those are right.
"""
