"""Only a server that is out of reach lets a test that downloads be skipped.

The model hub and the package index are played by servers on this machine.
"""

import hashlib
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from zipfile import ZipFile

import pytest

from tools.models import catalogue, fetch, model
from tools.paths import ROOT
from tools.process import DevError

CONTENT = b"a model"
DIGEST = hashlib.sha256(CONTENT).hexdigest()

DOWNLOAD = """
import sys, time
from tools.models.model import HubFile, Model
from tools.models.fetch import fetch
time.sleep = lambda _: None  # The client waits between its attempts.
model = Model("a", HubFile("owner/name", *sys.argv[1:]), (), ({}, {}))
print(fetch(model).read_text())
"""
EXTRACT = """
import sys
from tools.models.fetch import fetch
from tools.models.model import Model, WheelFile
source = WheelFile("gearshift_test_package", "1", "a.onnx", sys.argv[1])
print(fetch(Model("a", source, (), ({}, {}))).read_text())
"""
INSTALL = """
import pathlib, sys
from tools.python_envs import pip_install
requirements = pathlib.Path("requirements.txt").absolute()
requirements.write_text("gearshift-test-package==1")
pip_install(sys.executable, requirements)
"""


class Handler(BaseHTTPRequestHandler):
    """Answers with the status that the path ends in, or else with 404."""

    def do_HEAD(self):
        name = self.path.split("/")[-1]
        self.send_response(int(name) if name.isdigit() else 404)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", DIGEST)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(CONTENT)


@pytest.fixture(scope="module")
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


@pytest.fixture
def closed_port():
    """It is bound but does not listen, so every connection is refused."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound.getsockname()[1]}"


@pytest.fixture
def outcome(tmp_path):
    """The output of a script that knows no other server, or else its error."""

    def run(script, address, *arguments, **variables):
        env = {
            "HOME": str(tmp_path),
            "PYTHONPATH": str(ROOT),
            "HF_ENDPOINT": address,
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "PIP_CONFIG_FILE": "/dev/null",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_INDEX_URL": address,
            "PIP_RETRIES": "0",
        }
        done = subprocess.run(
            [sys.executable, "-c", script, *arguments],
            cwd=tmp_path,
            env=env | variables,
            capture_output=True,
            text=True,
        )
        return done.stdout or done.stderr.rpartition("\ntools.process.")[2]

    return run


def test_a_model_must_have_its_digest(outcome, server):
    refusal = outcome(DOWNLOAD, server, "200", "0" * 64)
    assert refusal.startswith("DevError: expected") and DIGEST in refusal
    assert outcome(DOWNLOAD, server, "200", DIGEST) == "a model\n"


@pytest.mark.parametrize("status", ["403", "404", "500"])
def test_an_error_from_the_hub_is_a_failure(outcome, server, status):
    refusal = outcome(DOWNLOAD, server, status, DIGEST)
    assert refusal.startswith("DevError: cannot download")


def test_the_hub_may_be_unreachable(outcome, server, closed_port):
    expected = "UnreachableError: cannot reach the model hub"
    assert outcome(DOWNLOAD, closed_port, "200", DIGEST).startswith(expected)
    offline = outcome(DOWNLOAD, server, "200", DIGEST, HF_HUB_OFFLINE="1")
    assert offline.startswith(expected)


def test_a_package_that_the_index_lacks_is_a_failure(
    outcome, server, closed_port
):
    assert outcome(INSTALL, server).startswith("DevError")
    one_is_down = outcome(INSTALL, server, PIP_EXTRA_INDEX_URL=closed_port)
    assert one_is_down.startswith("DevError")


def test_the_index_may_be_unreachable(outcome, server, closed_port):
    expected = "UnreachableError: cannot reach the package index"
    assert outcome(INSTALL, closed_port).startswith(expected)
    assert outcome(INSTALL, server, PIP_NO_INDEX="1").startswith(expected)


def test_a_model_in_a_wheel_must_have_its_digest(outcome, server, tmp_path):
    package = "gearshift_test_package-1"
    files = {
        "a.onnx": CONTENT,
        f"{package}.dist-info/WHEEL": "Wheel-Version: 1.0",
        f"{package}.dist-info/METADATA": (
            "Metadata-Version: 2.1\nName: gearshift_test_package\nVersion: 1"
        ),
    }
    with ZipFile(tmp_path / f"{package}-py3-none-any.whl", "w") as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
    offline = outcome(EXTRACT, server, DIGEST, PIP_NO_INDEX="1")
    assert offline.startswith(
        "UnreachableError: cannot reach the package index"
    )
    refusal = outcome(EXTRACT, server, "0" * 64, PIP_FIND_LINKS=str(tmp_path))
    assert refusal.startswith("DevError: expected") and DIGEST in refusal
    assert outcome(EXTRACT, server, DIGEST) == "a model\n"


def test_a_failed_export_is_a_failure(monkeypatch, tmp_path):
    monkeypatch.setattr(model, "CACHE", tmp_path)
    monkeypatch.setattr(fetch, "export_python", lambda: "false")
    with pytest.raises(DevError, match="cannot export resnet18") as raised:
        fetch.fetch(catalogue.find("resnet18"))
    assert raised.type is DevError
