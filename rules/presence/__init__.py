"""Is this change on that branch now? Decided from content, with evidence."""
