"""Stopping and bounding runs, and sharing a process, in Python and a shell."""

import os
import pty
import signal
import subprocess
import sys
import threading

import gearshift
import numpy as np
import pytest
from prerequisites import without_gpu

LOOP = b"""
count: i64[]
y = Loop(count, bool[] {true}, f32[] {0}, states=1, body={
  i: i64[]; x: f32[]; more = bool[] {true}; y = Add(x, f32[] {1})
  return more, y})
"""
FOREVER = {"count": 1 << 62}


@pytest.fixture
def counter():
    model = gearshift.load(LOOP).compile(threads=1)
    yield model
    assert model.run({"count": 3})["y"] == 3


def code_of(model, feeds, **options):
    with pytest.raises(gearshift.Error) as raised:
        model.run(feeds, **options)
    return raised.value.code


def test_a_timeout_ends_a_run(counter):
    assert code_of(counter, FOREVER, timeout=0.01) == "deadline_exceeded"


def test_an_event_cancels_a_run_on_any_thread(counter):
    stop, codes = threading.Event(), []
    worker = threading.Thread(
        target=lambda: codes.append(
            code_of(counter, FOREVER, cancelled=stop.is_set)
        )
    )
    worker.start()
    threading.Timer(0.05, stop.set).start()
    codes.append(code_of(counter, FOREVER, cancelled=stop.is_set))
    worker.join()
    codes.append(code_of(counter, {"count": 1}, cancelled=stop.is_set))
    assert codes == ["cancelled"] * 3


def test_what_the_cancelling_function_raises_comes_through(counter):
    with pytest.raises(ZeroDivisionError):
        counter.run(FOREVER, cancelled=lambda: 1 / 0)


def test_ctrl_c_ends_a_run(counter):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            counter.run(FOREVER)
    finally:
        signal.signal(signal.SIGINT, before)


def test_a_memory_limit_refuses_a_run():
    model = gearshift.load(b"x: f32[n]; y = Neg(x)").compile()
    feeds = {"x": np.ones(1 << 20, np.float32)}
    assert code_of(model, feeds, memory_limit=4_000_000) == "resource_exhausted"
    assert model.run(feeds, memory_limit=4_300_000)["y"][-1] == -1


@pytest.mark.parametrize(
    "options",
    [
        {"timeout": "soon"},
        {"timeout": float("nan")},
        {"cancelled": threading.Event()},
        {"memory_limit": 0},
        {"memory_limit": -1},
        {"memory_limit": "1 GB"},
    ],
)
def test_wrong_limits_raise_an_error(counter, options):
    assert code_of(counter, {"count": 1}, **options) == "invalid_argument"


def test_models_share_a_pool():
    graph = gearshift.load(b"x: f32[n]; y = Neg(x)")
    feeds = {"x": np.ones(1 << 20, np.float32)}
    before = set(os.listdir("/proc/self/task"))
    pool = gearshift.WorkerPool(3)
    models = [graph.compile(pool=pool) for _ in range(4)]
    assert all(model.run(feeds)["y"][-1] == -1 for model in models)
    assert pool.threads == 3
    workers = min(pool.threads, len(os.sched_getaffinity(0))) - 1
    assert len(set(os.listdir("/proc/self/task")) - before) == workers
    with pytest.raises(gearshift.Error, match="got -1"):
        gearshift.WorkerPool(-1)


@without_gpu
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_logs_go_to_a_callback(capfd):
    heard = []
    graph = gearshift.load(b"x: f32[1]; y = Neg(x)")
    gearshift.set_log_level("warning")
    gearshift.set_log_callback(lambda *message: heard.append(message))
    try:
        model = graph.compile("auto", precision="fp16")
    finally:
        gearshift.set_log_callback(None)
        gearshift.set_log_level("off")
    assert model.notes
    assert heard == [("warning", note) for note in model.notes]
    assert not capfd.readouterr().err


@pytest.fixture
def endless(tmp_path):
    """The arguments of a `gearshift run` that would never end."""
    (tmp_path / "loop.getxt").write_bytes(LOOP)
    np.save(tmp_path / "count.npy", np.int64(FOREVER["count"]))
    files = ("-i", tmp_path / "count.npy", "-o", tmp_path / "out")
    return ("run", tmp_path / "loop.getxt", *files)


def test_the_command_takes_limits_and_shows_a_pipe_no_progress(cli, endless):
    done = cli(*endless, "--timeout", 0.7, status=1)
    assert done.stderr.endswith("passed its timeout of 0.7 s\n")
    assert done.stderr.count("\n") == 1
    assert "\x1b" not in done.stderr
    done = cli(*endless, "--memory-limit", 1, status=1)
    assert "memory limit is 1" in done.stderr


def test_a_terminal_sees_progress_which_is_erased_at_the_end(cli_path, endless):
    ours, theirs = pty.openpty()
    command = [cli_path, *endless, "--timeout", "1.2"]
    subprocess.run(command, stderr=theirs, env={**os.environ, "TERM": "xterm"})
    shown = b""
    while not shown.endswith(b"\n"):
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    *progress, last = shown.split(b"\r\x1b[K")
    assert progress[-1].startswith(b"running: ")
    assert last.startswith(b"gearshift: ")


def test_the_package_holds_the_command(build_dir):
    done = subprocess.run(
        [sys.executable, "-m", "gearshift", "--version"],
        env={**os.environ, "PYTHONPATH": str(build_dir / "python")},
        capture_output=True,
        text=True,
    )
    assert done.stdout.startswith(f"gearshift {gearshift.__version__}\n")
