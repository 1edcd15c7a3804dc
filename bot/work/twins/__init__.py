"""Opens twins: on `/merge-train port`, and under `auto_port` when a pull request lands."""
