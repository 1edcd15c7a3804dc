"""Opens the bot's own pull requests: twins, syncs, reverts and resolutions."""
