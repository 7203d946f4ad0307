"""Running code in a fresh interpreter."""

import os
import subprocess
import sys
import textwrap


def run(code, folder=None, **environment):
    """Return what the code prints. It must succeed."""
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(
        command, env=os.environ | environment, cwd=folder, capture_output=True, text=True, timeout=400
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
