"""Whether a pull request is on a branch, told from plain git output and the standard library.

It is the yardstick for presence, so it shares neither code nor method with it. Presence compares
the tip with the file as it was before the change. This replays the branch's diffs one by one.
"""
