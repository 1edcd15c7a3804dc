import os
import subprocess
import sys

import pytest


@pytest.mark.impure
def test_a_character_that_the_locale_lacks_is_escaped():
    done = subprocess.run(
        [sys.executable, "-m", "bot", "lint", "-"],
        input="長: 1\n".encode(),
        env=os.environ | {"PYTHONIOENCODING": "latin-1"},
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (1, b"")
    assert rb"Unknown key `\u9577`" in done.stdout
