"""The HTTP server: webhooks, monitoring, the status site and the setup pages."""
