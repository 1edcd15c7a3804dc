"""Read-only jobs that the server and the command line share."""
