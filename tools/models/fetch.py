"""Puts a catalogue model's ONNX file into the cache."""

import hashlib
import shutil
from pathlib import Path

from tools.models.catalogue import (
    Calibrated,
    Export,
    HubFile,
    Model,
    OnnxText,
    find,
)
from tools.process import DevError, UnreachableError, cache_lock, capture, say
from tools.python_envs import export_python


def fetch(model: Model) -> Path:
    """The model's ONNX file, downloaded or made on first use.

    Raises UnreachableError if the model hub is out of reach, and DevError for
    any other failure.
    """
    with cache_lock(f"model-{model.name}"):
        if not model.path.exists():
            model.path.parent.mkdir(parents=True, exist_ok=True)
            partial = model.path.with_suffix(".partial")
            match model.source:
                case HubFile():
                    _download(model.source, partial)
                case Export():
                    _export(model, partial)
                case Calibrated():
                    _quantize(model, partial)
                case OnnxText():
                    _parse(model.source, partial)
            partial.replace(model.path)
    return model.path


def _download(source: HubFile, output: Path) -> None:
    from huggingface_hub import hf_hub_download

    what = f"{source.filename} of {source.repository}"
    say(f"downloading {what}")
    try:
        downloaded = hf_hub_download(source.repository, source.filename)
    # The client's network errors share no narrower base class.
    except Exception as error:
        if cause := _connection_failure(error):
            raise UnreachableError(
                f"cannot reach the model hub for {what}: {cause}"
            ) from error
        raise DevError(f"cannot download {what}: {error}") from error
    with open(downloaded, "rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if digest != source.sha256:
        raise DevError(
            f"expected {what} to have the SHA-256 {source.sha256}, got "
            f"{digest} in {downloaded}"
        )
    shutil.copyfile(downloaded, output)


def _connection_failure(error: BaseException | None) -> BaseException | None:
    """Finds, among the causes of `error`, a failure to reach the hub."""
    import httpx2
    from huggingface_hub.errors import OfflineModeIsEnabled

    failures = (
        httpx2.ConnectError,
        httpx2.ConnectTimeout,
        httpx2.ProxyError,
        OfflineModeIsEnabled,
    )
    while error is not None and not isinstance(error, failures):
        error = error.__cause__
    return error


def _export(model: Model, output: Path) -> None:
    python = export_python()
    say(f"exporting {model.name}")
    done = capture(python, "-m", "tools.models.export", model.name, output)
    if done.returncode != 0:
        reason = "\n".join(done.stderr.splitlines()[-5:])
        raise DevError(f"cannot export {model.name}:\n{reason}")


def _quantize(model: Model, output: Path) -> None:
    from tools.models.quantize import quantize

    original = fetch(find(model.original))
    say(f"quantising {model.original}")
    quantize(original, output, model.feeds({**model.sizes[0], "batch": 8}))


def _parse(source: OnnxText, output: Path) -> None:
    import onnx.parser

    header = '<ir_version: 8, opset_import: ["" : 17]>'
    model = onnx.parser.parse_model(header + source.graph)
    output.write_bytes(model.SerializeToString())
