"""Every decision that merge-train makes, as pure functions of frozen values.

No Python name here is public: see docs/compatibility.md.
"""
