"""Small files that take the place of those that the manual's commands name."""

import re

import ascend_files
import gearshift
import numpy as np
import onnx
import small_decoders
from paddle_files import Legacy

IMAGES = np.ones((2, 1, 8, 8), np.float32)


def write_model_of_x(path):
    """A model whose input is called "x", whatever the suffix of `path`."""
    text = b"x: f32[n,1,8,8]; y = MatMul(x, f32[8,4] {0.5})"
    saved = path.with_name("stand_in.ge")
    gearshift.load(text).save(saved)
    saved.replace(path)


def _classifier():
    """It has the ends of torchvision's ResNets, and their names."""
    b = gearshift.Builder()
    x = b.input("image", "float32", [1, 3, 224, 224])
    x = b.op("Conv", x, np.ones((512, 3, 1, 1), np.float32), strides=[32, 32])
    window = {"size": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]}
    x = b.op("MaxPool", b.op("Relu", x), dilations=[1, 1], **window)
    x = b.op("ReduceMean", x, axes=[2, 3], keep_dims=True)
    x = b.op("Reshape", x, np.int64([1, 512]))
    b.output("logits", b.op("MatMul", x, np.ones((512, 1000), np.float32)))
    graph = b.build()
    editor = gearshift.Editor(graph)
    editor.rename(graph.nodes[1], "/relu/Relu")
    editor.rename(graph.nodes[4].outputs[0], "/Flatten_output_0")
    return editor.build()


def write_named_models(code, folder):
    """Writes those that the program `code` names into `folder`."""
    for name in re.findall(r"resnet\d+\.onnx", code):
        _classifier().save(folder / name)
    for name in re.findall(r'"(\w*PP-OCR\w*)"', code):
        _write_paddle(folder / name)
    if "SmolLM2" in code:
        small_decoders.write_chat_folder(folder / "SmolLM2-135M-Instruct")
    for name, make in {
        "silero_vad.onnx": small_decoders.streaming_model,
        "t5/encoder_model.onnx": small_decoders.encoder,
        "t5/decoder_model_merged.onnx": small_decoders.merged_decoder,
    }.items():
        if name in code:
            (folder / name).parent.mkdir(exist_ok=True)
            onnx.save(make(), folder / name)


def write_stand_ins(words, folder, cli):
    """Writes the files that `gearshift WORDS...` needs into `folder`."""
    if "x=x.npy" in words and "model.onnx" in words:
        write_model_of_x(folder / "model.onnx")
    write_named_models(" ".join(words), folder)
    if "packed.npy" in words:
        np.save(folder / "x", np.ones((2, 3, 4, 5), np.float32))
    if "dump.bin" in words:
        _write_dump(words, folder, cli)
    for word in words:
        if word.startswith("ge_proto") or word.endswith((".air", ".om")):
            _write_ascend(folder / word)
        elif "PP-OCR" in word:
            _write_paddle(folder / word.split("/")[0])
            np.save(folder / "page", IMAGES)


def _write_dump(words, folder, cli):
    """Raw bytes of the type, layout and shape that the command states."""

    def flag(name):
        return words[words.index(name) + 1]

    logical = folder / "reference.npy"
    if "--shape" in words:
        shape = [int(extent) for extent in flag("--shape").split("x")]
        np.save(logical, np.ones(shape, np.float32))
    cli(
        *("tensor", "convert", logical, "-o", folder / "dump.bin"),
        *("--from", "NCHW" if np.load(logical).ndim == 4 else "ND"),
        *("--to", flag("--from"), "--dtype", flag("--raw-dtype")),
    )


def _write_ascend(path):
    graph = ascend_files.Graph()
    data = graph.data("data", ascend_files.desc(IMAGES.shape))
    graph.returns(graph.op("Add", data, graph.const(IMAGES)))
    model = ascend_files.model(graph)
    contents = {
        ".air": ascend_files.air(graph),
        ".om": ascend_files.om((model, b"")),
        ".txt": ascend_files.to_text(model).encode(),
    }
    path.write_bytes(contents[path.suffix])


def _write_paddle(folder):
    program = Legacy()
    operands = {
        "X": program.feed("x", IMAGES.shape),
        "Y": program.parameter("w", IMAGES),
    }
    program.op("elementwise_add", operands, {"Out": "y"}, axis=-1)
    program.fetch("y")
    program.save(folder, "inference.pdmodel", "inference.pdiparams")
