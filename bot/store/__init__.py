"""The bot's database: its tables and migrations, the inbox of webhooks, and leased work."""
