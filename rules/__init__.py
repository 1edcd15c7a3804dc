"""Every decision that merge-train makes, as pure functions of frozen values."""
