"""Runs an example in bash. Its `rejoinder` calls back into this process, which has torch loaded."""

import base64
import os
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

from django.core.management import load_command_class

from tests.annotation.conftest import run
from tests.docs.pages import ROOT

_PRELUDE = r"""
set -euo pipefail
rejoinder() {{
  printf '%s\0' "$PWD" "$@" | base64 | tr -d '\n' >&{asks}; echo >&{asks}
  read -r -u {answers} _; cat {output}
}}
make() {{ command make --dry-run -C {root} "$@" > /dev/null; }}
source() {{ test "$1" = .venv/bin/activate; }}
# These need a Docker engine or a second machine.
docker() {{ if [ "${{4-}}" = rejoinder ]; then "${{@:4}}"; fi; }}
ssh() {{ :; }}
sshfs() {{ :; }}
"""
# Added after the example's own options, so that hours of work take a second.
_TRAINING = "--epochs 1 --max-turns 16 --hold-out 2"
_SMALLER = {
    "train": _TRAINING,
    "extrinsic": _TRAINING,
    "tables": f"{_TRAINING} --max-tokens 3",
    "train_usr": "--mlm-steps 2 --retrieval-steps 2",
    **dict.fromkeys(("generate", "selfchat", "steer"), "--max-tokens 3"),
}
_ENDLESS = ("serve", "worker")  # tests/system runs these; here their options are only parsed.


def run_in_bash(script, folder):
    """Returns the commands that it gave."""
    (asks, to_ask), (answers, to_answer) = os.pipe(), os.pipe()
    output, given = folder / ".output", []
    prelude = _PRELUDE.format(asks=to_ask, answers=answers, output=output, root=ROOT)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | {"HOME": str(folder), "PYTHONPATH": str(ROOT), "PATH": path}
    with (
        subprocess.Popen(
            ["bash", "-c", prelude + script], cwd=folder, env=variables, pass_fds=(to_ask, answers)
        ) as bash,
        os.fdopen(asks) as requests,
        os.fdopen(to_answer, "w", 1) as replies,
    ):
        os.close(to_ask)
        os.close(answers)
        for request in requests:
            where, *words = base64.b64decode(request).decode().split("\0")[:-1]
            with chdir(where):
                output.write_bytes(_carry_out(*words))
            given.append(words)
            replies.write("\n")
    assert bash.returncode == 0
    return given


def _carry_out(command, *options):
    load_command_class("annotation", command).create_parser("", command).parse_args(options)
    if command in _ENDLESS:
        return b""
    fewer = ["--count", 28] if command == "generate" and "--count" in options else []
    return run(command, *options, *_SMALLER.get(command, "").split(), *fewer)
