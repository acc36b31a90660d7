"""With --seeds=FOLDER, keeps the files that tests generate, for ./dev fuzz."""

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path

MAX_BYTES = 16384
PARAMETERS_FOLLOW = b"<parameters>"  # As in unittest/fuzz/targets.h.
TENSOR_SUFFIXES = (".npy", ".npz", ".pb", ".safetensors")


class Seeds:
    """A pytest plugin that watches `gearshift.load` and temporary folders."""

    def __init__(self, folder):
        import gearshift

        self.folder = Path(folder)
        self.family = "text"  # Until a test begins.
        self.load, self.error = gearshift.load, gearshift.Error
        gearshift.load = self.load_and_keep

    def keep(self, target, content):
        if 0 < len(content) <= MAX_BYTES:
            path = self.folder / target / hashlib.sha1(content).hexdigest()
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

    def load_and_keep(self, source):
        graph = self.load(source)
        self.keep(self.family, content_of(source))
        with tempfile.TemporaryDirectory() as folder:
            for target, name, save in (
                ("text", "m.getxt", graph.save),
                ("ge", "m.ge", graph.save),
                ("ge", "m.compiled", graph.save_compiled),
            ):
                with contextlib.suppress(self.error):
                    save(Path(folder, name))
                    self.keep(target, content_of(Path(folder, name)))
        return graph

    def pytest_runtest_protocol(self, item):
        self.family = item.path.stem.split("_")[1]

    def pytest_runtest_teardown(self, item):
        if folder := item.funcargs.get("tmp_path"):
            for path in folder.glob("*"):
                if path.suffix in TENSOR_SUFFIXES:
                    self.keep("tensors", content_of(path))


def content_of(source):
    """Empty for what is no single small file."""
    if not isinstance(source, str | os.PathLike):
        return bytes(source)
    path = Path(source)
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        return b""
    parameters = path.with_suffix(".pdiparams")
    if parameters.is_file():
        return path.read_bytes() + PARAMETERS_FOLLOW + parameters.read_bytes()
    return path.read_bytes()
