"""The rule book: what people declared, with each reference resolved and each author weighed."""
