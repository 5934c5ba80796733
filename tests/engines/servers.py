"""Real search engines on loopback, as `.ci/install-engines` installs them."""

import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

IS_ROOT = os.name == "posix" and os.geteuid() == 0
_CACHE = Path("/var/cache" if IS_ROOT else os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
FOLDER = Path(os.environ.get("QUERYKIN_ENGINES") or _CACHE / "querykin-engines")
_START_SECONDS = 180
_QUICK_JVM = "-XX:TieredStopAtLevel=1"


class RefusedError(Exception):
    pass


@dataclass(frozen=True)
class Server:
    port: int
    folder: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def call(self, method, path, body=None):
        content = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, path, content, {"Content-Type": "application/json"})
            response = connection.getresponse()
            text = response.read().decode()
        finally:
            connection.close()
        if response.status >= 300:
            raise RefusedError(f"{method} {path}: {response.status} {text[:2000]}")
        return json.loads(text)


def installed(package):
    return (FOLDER / package / "installed").exists()


@contextmanager
def opensearch():
    home = FOLDER / "opensearch" / "libexec" / "opensearch"
    with _scratch() as folder:
        shutil.copytree(home / "config", folder / "config")
        # The packaged options write their logs into the installation.
        (folder / "config" / "jvm.options").write_text(_without_logs(home / "config" / "jvm.options"))
        server = Server(_free_port(), folder)
        settings = {
            "network.host": "127.0.0.1",
            "http.port": server.port,
            "transport.port": _free_port(),
            "discovery.type": "single-node",
            "path.data": folder / "data",
            "path.logs": folder / "logs",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        environment = {
            "OPENSEARCH_JAVA_HOME": FOLDER / "opensearch" / "lib" / "jvm",
            "OPENSEARCH_PATH_CONF": folder / "config",
            "OPENSEARCH_TMPDIR": folder,
            "OPENSEARCH_JAVA_OPTS": f"-Xms768m -Xmx768m {_QUICK_JVM}",
        }
        command = [home / "bin" / "opensearch", *(f"-E{name}={value}" for name, value in settings.items())]
        with _running(server, command, environment, "/_cluster/health?wait_for_status=yellow"):
            yield server


@contextmanager
def solr():
    """With the core `products`, whose `*_txt` fields use `synonyms.txt` and `stopwords.txt`."""
    home = FOLDER / "apache-solr" / "libexec" / "apache-solr"
    with _scratch() as folder:
        core = folder / "home" / "products"
        shutil.copytree(home / "server" / "solr" / "configsets" / "_default" / "conf", core / "conf")
        (core / "core.properties").touch()
        server = Server(_free_port(), folder)
        environment = {
            "SOLR_JAVA_HOME": FOLDER / "apache-solr" / "lib" / "jvm",
            "SOLR_JETTY_HOST": "127.0.0.1",
            "SOLR_HOME": folder / "home",
            "SOLR_LOGS_DIR": folder / "logs",
            "SOLR_PID_DIR": folder,
            "SOLR_OPTS": _QUICK_JVM,
            "STOP_PORT": _free_port(),
        }
        command = [home / "bin" / "solr", "start", "-f", "-p", server.port, "-m", "512m"]
        with _running(server, command, environment, "/solr/products/admin/ping"):
            yield server


@contextmanager
def meilisearch():
    with _scratch() as folder:
        server = Server(_free_port(), folder)
        command = [FOLDER / "meilisearch" / "bin" / "meilisearch", "--no-analytics"]
        command += ["--http-addr", f"127.0.0.1:{server.port}", "--max-indexing-memory", "256MiB"]
        with _running(server, command, {}, "/health"):
            yield server


def _without_logs(options):
    lines = options.read_text().splitlines()
    return "\n".join(line for line in lines if "logs/" not in line and "AlwaysPreTouch" not in line)


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def _scratch():
    """Not under pytest's folder, which other users cannot enter."""
    with tempfile.TemporaryDirectory(prefix="querykin-engine-") as folder:
        yield Path(folder)


@contextmanager
def _running(server, command, environment, health):
    user = {}
    if IS_ROOT:  # OpenSearch and Solr refuse to run as root
        user = {"user": "nobody", "group": "nogroup", "extra_groups": []}
        for path in (server.folder, *server.folder.rglob("*")):
            shutil.chown(path, "nobody")
    log = server.folder / "output.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            env={"PATH": os.defpath} | {name: str(value) for name, value in environment.items()},
            cwd=server.folder,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            **user,
        )
    try:
        deadline = time.monotonic() + _START_SECONDS
        while not _answers(server, health):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.3)
        yield
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _answers(server, path):
    try:
        server.call("GET", path)
    except (OSError, http.client.HTTPException, RefusedError):
        return False
    return True
