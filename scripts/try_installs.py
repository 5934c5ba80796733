"""Install the last commit in the ways that users do, outside the clone, and use each install.

python scripts/try_installs.py [wheel] [git] [lowest] [readme]

Needs git, uv, and QUERYKIN_SHARED for Best Buy's log.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
CLASSIFIERS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["classifiers"]
OLDEST, *_, NEWEST = re.findall(r"Python :: (3\.\d+)", " ".join(CLASSIFIERS))


def run(*command: object, **options: Any) -> str:
    words, started = list(map(str, command)), time.perf_counter()
    ended = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    shown = " ".join([Path(words[0]).name, *words[1:]])
    if ended.returncode or re.search(r"Traceback|\wWarning:", ended.stderr):
        sys.exit(f"Failed: {shown}\n{ended.stdout}{ended.stderr}")
    print(f"{time.perf_counter() - started:6.1f} s  {shown}", flush=True)
    return ended.stdout


def require(expected: str, output: str) -> None:
    if expected not in output:
        sys.exit(f"Failed: {expected!r} is not in\n{output}")


@dataclass(frozen=True)
class Trial:
    """One way of installing, tried in a folder of its own."""

    folder: Path

    def clone(self) -> Path:
        run("git", "clone", "--quiet", ROOT, self.folder / "clone")
        return self.folder / "clone"

    def install(self, python: str, *what: object) -> Path:
        environment = self.folder / "environment"
        run("uv", "venv", "--python", python, environment, cwd=self.folder)
        # Copies, since links into uv's cache would share their permissions with it.
        options = ("--python", environment, "--link-mode", "copy")
        run("uv", "pip", "install", *options, *what, cwd=self.folder)
        return environment

    def use(self, environment: Path, user: str | None = None) -> None:
        home = self.folder / "home"
        shutil.copytree(Path(os.environ["QUERYKIN_SHARED"], "data", "bestbuy-xbox"), home)
        home.chmod(0o777)
        program = environment / "bin" / "querykin"
        bare = {"cwd": home, "env": {"HOME": str(home), "PATH": os.defpath}, "user": user}
        require("same (synonym)", run(program, "demo", **bare))
        run(program, "mine", "clicks.csv", "--catalog", "catalog.csv", "-o", "model", **bare)
        require("gears of war3", run(program, "similar", "model", "gears of war 3", **bare))
        run(program, "study", "model", "-o", "study.html", **bare)
        require("<svg", (home / "study.html").read_text())
        for form, expected in {"solr": "warfare", "skos": "prefLabel", "pairs": "warfare"}.items():
            require(expected, run(program, "export", "model", "--to", form, **bare))
        serving = [program, "serve", "model", "--port", "0"]
        with subprocess.Popen(serving, stderr=subprocess.PIPE, text=True, **bare) as server:
            try:
                announced = server.stderr.readline()
                require("http://127.0.0.1:", announced)
                browse(int(re.findall(r":(\d+)/", announced)[0]))
            finally:
                server.terminate()


def browse(port: int) -> None:
    def ask(path: str, body: object = None) -> str:
        connection = HTTPConnection("127.0.0.1", port, timeout=60)
        verb, content = ("POST", json.dumps(body)) if body else ("GET", None)
        connection.request(verb, path, content, {"Content-Type": "application/json"})
        return connection.getresponse().read().decode()

    require("main.js", ask("/"))
    require("import", ask("/static/main.js"))
    require("/api/similar", ask("/openapi.json"))
    require("modern warfare 3", ask("/api/similar?q=mw3"))
    require("warfare", ask("/api/rules"))
    require("undo", ask("/api/decisions", {"decisions": [{"verdict": "block", "source": "sale"}]}))


def wheel(trial: Trial) -> None:
    run("uv", "build", "--out-dir", trial.folder, cwd=trial.clone())
    environment = trial.install(OLDEST, *trial.folder.glob("*.whl"))
    run("chmod", "-R", "a+rX,a-w", environment)
    trial.use(environment, "nobody" if os.getuid() == 0 else None)  # root can write anywhere
    if not any((trial.folder / "home").rglob("*.nbi")):
        sys.exit("Failed: the compiled kernels were not kept in the user's home.")


def git(trial: Trial) -> None:
    trial.use(trial.install(NEWEST, f"querykin @ git+{trial.clone().as_uri()}"))


def lowest(trial: Trial) -> None:
    trial.use(
        trial.install(
            OLDEST,
            "--resolution",
            "lowest-direct",
            "--only-binary",
            ":all:",
            "--no-binary",
            "querykin",
            trial.clone(),
        )
    )


def readme(trial: Trial) -> None:
    clone = trial.clone()
    install, test = re.findall(r"^python3 -m venv .*", (clone / "README.md").read_text(), re.MULTILINE)
    alone = {name: value for name, value in os.environ.items() if not re.match("QUERYKIN_|CI$", name)}
    require("same (synonym)", run("bash", "-c", install, cwd=clone, env=alone))
    require(" passed", run("bash", "-c", test, cwd=clone, env=alone))


def main() -> None:
    cases = {case.__name__: case for case in (wheel, git, lowest, readme)}
    if not set(sys.argv[1:]) <= set(cases) or "QUERYKIN_SHARED" not in os.environ or not shutil.which("uv"):
        sys.exit(__doc__)
    for name in sys.argv[1:] or cases:
        print(f"\n{name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder).chmod(0o755)
            cases[name](Trial(Path(folder)))
    print("\nEvery install works.")


if __name__ == "__main__":
    main()
