"""The train's state and its next step. The lane, the tests and the simulator all drive this."""
