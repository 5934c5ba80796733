import os
import subprocess
import sys
from importlib.util import find_spec

from tests.support import missing, run


def test_without_the_extra(tmp_path):
    program = "import sys; sys.modules['pyspark'] = None; from querykin.cli.app import main; main()"
    command = [
        sys.executable,
        "-c",
        program,
        "mine",
        "log.csv",
        "-o",
        tmp_path / "model",
        "--engine",
        "spark",
        "-q",
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, line.endswith('pip install ".[spark]"')) == (2, True)


def test_without_java(tmp_path):
    if not find_spec("pyspark"):
        missing("needs the spark extra")
    flags = ["-o", tmp_path / "model", "--master", "local[1]", "-q"]
    (line,) = run(
        "mine", "log.csv", *flags, status=2, env=os.environ | {"JAVA_HOME": str(tmp_path)}
    ).stderr.splitlines()
    assert "needs Java" in line
    assert not list(tmp_path.iterdir())


def test_a_url_without_spark(tmp_path):
    assert "--engine spark" in run("mine", "s3a://bucket/log", "-o", tmp_path / "model", status=2).stderr
