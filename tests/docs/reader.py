"""Someone who types what a page shows."""

import csv
import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from functools import cached_property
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
        self._names, self._served = {"querykin": querykin}, None

    def follow(self, example):
        if example.kind == "python":
            program = compile(example.text, "the page", "exec")
            if not is_excepted(example.text):
                exec(program, self._names)
        elif example.kind == "json":
            assert [json.loads(line) for line in example.text.splitlines()]
        elif example.kind == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", example.text, re.MULTILINE):
                printed = self._enter(command)
                assert printed is None or is_shown(printed, shown), f"{command} printed:\n{printed}"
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
            is_ours = re.match(r"(querykin|gunzip|cp) |#|\w+='[^']*'$", command) or _USUAL_ADDRESS in command
            assert is_ours, f"Another program: list it in exceptions.py, or teach this test. {command}"
            return self._bash(command)
        words = shlex.split(command, comments=True)[1:]
        if words[0] == "serve":
            self._served = check_flags(["querykin", *words])
            assert Path(self._served[0]).is_dir(), command
            return None
        # In this process, as starting one for each command would take minutes.
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, (command, result.output)
        if "--sample" in words:
            label(Path(words[words.index("--sample") + 1]))
        return result.stdout

    @cached_property
    def _address(self):
        """A server takes a second or two to start, so it is started only for a page that calls it."""
        assert self._served, "the page has not started a server"
        return self.enter_context(serving(*self._served)).base_url.netloc.decode()

    def _bash(self, script):
        if _USUAL_ADDRESS in script:
            script = script.replace(_USUAL_ADDRESS, self._address).replace("curl ", "curl --fail ")
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"PATH": path, "no_proxy": "127.0.0.1", "TMPDIR": str(Path.cwd())}
        command = ["bash", "-euo", "pipefail", "-c", script]
        result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        assert result.returncode == 0, script + result.stderr
        return result.stdout


def is_shown(printed, shown):
    """In what a page shows, a line of `...` stands for any number of lines."""
    lines = shown.splitlines(keepends=True)
    return re.fullmatch(
        "".join(r"(?:.*\n)*" if line == "...\n" else re.escape(line) for line in lines), printed
    )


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
