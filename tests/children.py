"""Runs Python code in new processes."""

import os
import subprocess
import sys
import textwrap


def python_in(folder, preamble):
    """A function that runs code, with extra environment variables. It must exit with status 0."""

    def run(code, imports=True, **environment):
        result = subprocess.run(
            [sys.executable, "-c", preamble * imports + textwrap.dedent(code)],
            cwd=folder,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert result.returncode == 0, result.stderr
        return result

    return run
