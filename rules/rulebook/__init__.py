"""Builds the rulebook: what people declared, with references resolved and access checked."""
