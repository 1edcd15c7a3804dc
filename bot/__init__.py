"""Everything around the rules: GitHub, git, the store, messages, the server and the CLI.

No Python name here is public: see docs/compatibility.md.
"""
