"""The merge queue: its state, its scheduler, and the gate that lets units land."""
