"""Copies a Paddle 1.x classifier in the terms of 2.x, for OpenVINO to read.

It runs in Paddle's environment, with the two folders as arguments.
"""

import importlib
import shutil
import sys
from pathlib import Path
from typing import Any

_DEFAULTS = {"padding_algorithm": "EXPLICIT", "data_format": "NCHW"}
_schema = importlib.import_module("paddle.base.proto.framework_pb2")


def _state_defaults(op: Any) -> None:
    for attribute in op.attrs:
        if attribute.s == "AnyLayout":
            attribute.s = "NCHW"
    if op.type.endswith(("conv2d", "pool2d")):
        for name in _DEFAULTS.keys() - {each.name for each in op.attrs}:
            op.attrs.add(name=name, type=_schema.STRING, s=_DEFAULTS[name])


def _replace_mul(block: Any, index: int) -> None:
    """A `mul` of images by a matrix becomes a flattening and a product."""
    product = block.ops[index]
    product.type = "matmul_v2"
    for name in ("trans_x", "trans_y"):
        product.attrs.add(name=name, type=_schema.BOOLEAN, b=False)
    x = next(slot for slot in product.inputs if slot.parameter == "X").arguments
    flat = block.vars.add()
    flat.CopyFrom(next(each for each in block.vars if each.name == x[0]))
    flat.name += ".flat"
    flatten = _schema.OpDesc(type="flatten_contiguous_range")
    flatten.inputs.add(parameter="X", arguments=x)
    flatten.outputs.add(parameter="Out", arguments=[flat.name])
    flatten.attrs.add(name="start_axis", type=_schema.INT, i=1)
    flatten.attrs.add(name="stop_axis", type=_schema.INT, i=3)
    x[0] = flat.name
    block.ops.insert(index, flatten)


def upgrade(source: Path, target: Path) -> None:
    for file in source.iterdir():
        shutil.copyfile(file, target / file.name)
    path = target / "__model__"
    program = _schema.ProgramDesc.FromString(path.read_bytes())
    block = program.blocks[0]
    for index in reversed(range(len(block.ops))):
        _state_defaults(block.ops[index])
        if block.ops[index].type == "mul":
            _replace_mul(block, index)
    path.write_bytes(program.SerializeToString())


if __name__ == "__main__":
    upgrade(*map(Path, sys.argv[1:]))
