"""The files that each engine runs, made on first use, and their sizes."""

import json
import math
from pathlib import Path
from tempfile import TemporaryDirectory

import gearshift
import onnx
from safetensors import safe_open

from bench.workloads import run_built
from tools.models.decoders.catalogue import FOLDER, folder_of
from tools.models.decoders.fetch import fetch
from tools.process import DevError, cache_lock, say


def compiled(model: str, bits: int) -> Path:
    """Gearshift's file, which is made again after each build."""
    fetch(model)
    package = Path(gearshift.__file__).parent
    built = max(each.stat().st_mtime_ns for each in package.glob("*.so"))
    stem = f"{model}-int{bits}"
    path = FOLDER / "compiled" / f"{stem}.{built:x}.ge"
    with cache_lock("decoders-compiled"):
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            for stale in path.parent.glob(f"{stem}.*"):
                stale.unlink()
            say(f"compiling {stem}")
            try:
                graph = gearshift.load(folder_of(model))
                graph.save_compiled(path, weights=f"int{bits}")
            except gearshift.Error as error:
                raise DevError(f"cannot compile {stem}: {error}") from error
    return path


def gguf(model: str, bits: int) -> Path:
    """llama.cpp's file, in Q4_0 or Q8_0."""
    # Imported late, so that tests can do without llama.cpp.
    from bench.decoders.gguf_files import write_quantized

    path = FOLDER / "gguf" / f"{model}-Q{bits}_0.gguf"
    with cache_lock("decoders-gguf"):
        if not path.exists():
            fetch(model)
            path.parent.mkdir(exist_ok=True)
            say(f"making {path.name}")
            write_quantized(folder_of(model), f"Q{bits}_0", path)
    return path


def genai_name(model: str, bits: int) -> str:
    return f"{model}-genai-int{bits}-pruned"


def fetched(name: str) -> Path:
    fetch(name)
    return folder_of(name)


def product_bytes(path: Path) -> int:
    """The size of an ONNX file's quantised products.

    That leaves out a table of embeddings, of which a step reads one row.
    """
    graph = onnx.load(path, load_external_data=False).graph
    products = (node for node in graph.node if node.op_type == "MatMulNBits")
    read = {name for node in products for name in node.input}
    return sum(
        math.prod(each.dims)
        * onnx.helper.tensor_dtype_to_np_dtype(each.data_type).itemsize
        for each in graph.initializer
        if each.name in read
    )


def cache_values(model: str) -> int:
    """How many numbers the cache holds for each position."""
    config = json.loads((fetched(model) / "config.json").read_text())
    head = config["hidden_size"] // config["num_attention_heads"]
    heads = config["num_hidden_layers"] * config["num_key_value_heads"]
    return int(2 * heads * head)


def saved_bytes(model: str, bits: int) -> int:
    """The size of Gearshift's quantised `.ge` file.

    A compiled file would not do, because it holds the weights in two forms.
    """
    with TemporaryDirectory(dir=FOLDER) as scratch:
        path = Path(scratch, "model.ge")
        options = ("--weights", f"int{bits}", "-o", path)
        run_built("gearshift", "convert", fetched(model), *options)
        return path.stat().st_size


def parameter_count(model: str) -> int:
    return sum(_weight_counts(model).values())


def quantized_bytes(model: str, bits: int) -> int:
    """The size of Gearshift's weights, with a float16 scale for each 32.

    The tied table of embeddings is in 8 bits. The file's size would not do,
    because whatever else it holds would count as read at each step.
    """
    return sum(
        int(count * ((8 if "embed" in name else bits) + 0.5) / 8)
        for name, count in _weight_counts(model).items()
    )


def _weight_counts(model: str) -> dict[str, int]:
    with safe_open(fetched(model) / "model.safetensors", "numpy") as file:
        names = file.keys()
        return {n: math.prod(file.get_slice(n).get_shape()) for n in names}


def read_into_page_cache(path: Path) -> None:
    """Of a file with its external data, or of a folder."""
    beside = path.parent.glob(f"{path.name}*")
    for each in path.iterdir() if path.is_dir() else beside:
        with each.open("rb") as file:
            while file.read(1 << 24):
                pass
