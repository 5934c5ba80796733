"""Small logs and a way to run the command line, shared by the end-to-end tests."""

import csv
import os
import subprocess
import sys
import time
from contextlib import chdir

import pyarrow as pa
import pytest
from typer.testing import CliRunner

from querykin.cli.app import BAD_INPUT, app
from querykin.core.errors import QuerykinError

TOY_QUERIES = ["aspirin side effects", "aspirin stomach bleeding", "ibuprofen side effects", "advil dosage"]
TOY_CLICKS = [[8, 2, 0], [3, 3, 0], [0, 4, 6], [0, 0, 5]]
TOY_POSTS = [
    ("u1", "r1", "cheap car"),
    ("u1", "r2", "car rental"),
    ("u2", "r1", "auto cheap"),
    ("u2", "r2", "auto rental cheap"),
    ("u3", "r1", "car cheap"),
    ("u3", "r3", "car"),
]


def missing(reason):
    """A user may lack a program or a data set; CI may not."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def log_of(header, rows):
    return pa.table(dict(zip(header.split(), map(list, zip(*rows, strict=True)), strict=True)))


def toy_click_log():
    rows = [
        (query, f"r{column}", clicks)
        for query, counts in zip(TOY_QUERIES, TOY_CLICKS, strict=True)
        for column, clicks in enumerate(counts)
        if clicks
    ]
    return log_of("query url clicks", rows)


def toy_term_log():
    return log_of("user resource query", TOY_POSTS)


def crowd(query, resource, users=3):
    """Rows of (user, query, resource) from enough people to pass the privacy floor."""
    return [(f"shopper{n}", query, resource) for n in range(users)]


def write_csv(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(), *rows])
    return path


def scores(neighbors):
    return {neighbor.target: neighbor.score for neighbor in neighbors}


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def run(*arguments, status=0, cwd=".", **options):
    """Runs a command in this process, which saves a second of imports, unless `options` need another."""
    if options:
        return run_program(*arguments, status=status, cwd=cwd, **options)
    with chdir(cwd):
        result = CliRunner().invoke(app, list(map(str, arguments)), prog_name="querykin")
    if isinstance(result.exception, QuerykinError):  # `main` prints it, which the tests of `cli` check
        result.exit_code = BAD_INPUT
        result.stderr_bytes += f"querykin: {result.exception}\n".encode()
    elif isinstance(result.exception, Exception):
        raise result.exception
    assert result.exit_code == status, result.stderr
    return result


def run_program(*arguments, status=0, **options):
    """Runs a command in a process of its own, with the options of `subprocess.run`."""
    command = [sys.executable, "-m", "querykin", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result
