"""The comments and replies that the bot writes about plans."""
