"""Someone who types what a page shows."""

import csv
import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import typer.main
from typer.testing import CliRunner

import querykin
from querykin.cli.app import app
from tests.docs.exceptions import is_excepted
from tests.docs.pages import ROOT
from tests.support import write_csv
from tests.web.conftest import serving

_PLAIN = re.compile(r"""querykin (?:[^|<>&$;'"#]|'[^']*'|"[^"$]*")*(#.*)?""")
_USUAL_ADDRESS = "127.0.0.1:8000"


class Reader(ExitStack):
    def __init__(self):
        super().__init__()
        self._names, self._address = {"querykin": querykin}, None

    def follow(self, example):
        if example.kind == "python":
            program = compile(example.text, "the page", "exec")
            if not is_excepted(example.text):
                exec(program, self._names)
        elif example.kind == "json":
            assert [json.loads(line) for line in example.text.splitlines()]
        elif example.kind == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", example.text, re.MULTILINE):
                assert self._enter(command) in (shown, None), command
        elif example.kind == "shell" and re.match(r"[a-z]+=", example.text) and not is_excepted(example.text):
            self._bash(example.text)  # it sets variables, which the later lines need
        elif example.kind == "shell" or (example.kind == "inline" and self._is_whole(example.text)):
            for command in example.commands:
                self._enter(command)

    def _is_whole(self, command):
        """Prose often names a command without its arguments."""
        return not command.startswith("querykin") or bool(check_flags(shlex.split(command)))

    def _enter(self, command):
        if is_excepted(command):
            return check_without_running(command)
        if not _PLAIN.fullmatch(command):
            is_ours = re.match(r"querykin |#|\w+='[^']*'$", command) or _USUAL_ADDRESS in command
            assert is_ours, f"Another program: list it in exceptions.py, or teach this test. {command}"
            return self._bash(command)
        words = shlex.split(command, comments=True)[1:]
        if words[0] == "serve":
            self._address = self.enter_context(serving(*words[1:])).base_url.netloc.decode()
            return None
        # In this process, as starting one for each command would take minutes.
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, (command, result.output)
        if "--sample" in words:
            label(Path(words[words.index("--sample") + 1]))
        return result.stdout

    def _bash(self, script):
        if _USUAL_ADDRESS in script:
            assert self._address, "the page has not started a server"
            script = script.replace(_USUAL_ADDRESS, self._address).replace("curl ", "curl --fail ")
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"PATH": path, "no_proxy": "127.0.0.1", "TMPDIR": str(Path.cwd())}
        command = ["bash", "-euo", "pipefail", "-c", script]
        result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        assert result.returncode == 0, script + result.stderr
        return result.stdout


def label(sample):
    with sample.open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["query"], row["similar_query"], 1) for row in csv.DictReader(file)]
    write_csv(sample, "query similar_query label", rows)


def check_without_running(command):
    subprocess.run(["bash", "-n", "-c", command], check=True)
    words = shlex.split(command.replace("\\\n", " "), comments=True)
    if "querykin" in words:
        check_flags(words[words.index("querykin") :])
    assert all((ROOT / word).exists() for word in words if word.startswith(("scripts/", "tests/")))
    if words[:3] == ["python", "-m", "benchmarks"] and len(words) > 3 and words[3][0].islower():
        assert any(f'"{words[3]}": ' in path.read_text() for path in ROOT.glob("benchmarks/*.py")), command


def check_flags(words):
    """Returns what follows the verb."""
    verb, rest = typer.main.get_command(app), words[1:]
    while rest and hasattr(verb, "commands") and not rest[0].startswith("-"):
        verb, rest = verb.commands[rest[0]], rest[1:]
    known = {flag for option in verb.params for flag in (*option.opts, *option.secondary_opts)} | {"--help"}
    assert {word.partition("=")[0] for word in rest if re.match(r"--?[a-z]", word)} <= known, words
    return rest
