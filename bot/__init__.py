"""Everything around the rules: GitHub, git, the store, the words and the ways in.

No Python name here is public: see docs/compatibility.md.
"""
