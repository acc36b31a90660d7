"""Writes GraphEngine files from the format's field numbers, not our schema.

A message is a list of (number, name, value). A value is a message, an int, a
float, a str, bytes, or an Enum.
"""

import struct
from dataclasses import dataclass, field

import numpy as np

WIRE_TYPES = {
    "float32": (1, "DT_FLOAT"),
    "float16": (2, "DT_FLOAT16"),
    "int8": (3, "DT_INT8"),
    "int32": (7, "DT_INT32"),
    "int64": (8, "DT_INT64"),
    "bool": (11, "DT_BOOL"),
}


@dataclass
class Enum:
    number: int
    name: str


@dataclass
class Raw:
    """An AttrDef that is given as a message."""

    message: list


def _varint(number):
    number &= 2**64 - 1
    out = b""
    while number >= 128:
        out += bytes([number & 127 | 128])
        number >>= 7
    return out + bytes([number])


def to_binary(message):
    out = b""
    for number, _, value in message:
        if isinstance(value, int | Enum):
            integer = value.number if isinstance(value, Enum) else value
            out += _varint(number << 3) + _varint(integer)
        elif isinstance(value, float):
            out += _varint(number << 3 | 5) + struct.pack("<f", value)
        else:
            data = to_binary(value) if isinstance(value, list) else value
            data = data.encode() if isinstance(data, str) else data
            out += _varint(number << 3 | 2) + _varint(len(data)) + data
    return out


def to_text(message):
    out = ""
    for _, name, value in message:
        if isinstance(value, list):
            out += f"{name} {{\n{to_text(value)}}}\n"
        elif isinstance(value, str | bytes):
            data = value.encode() if isinstance(value, str) else value
            escaped = "".join(f"\\{byte:03o}" for byte in data)
            out += f'{name}: "{escaped}"\n'
        else:
            out += (
                f"{name}: {value.name if isinstance(value, Enum) else value}\n"
            )
    return out


def _scalar(value):
    kinds = {bool: (5, "b"), int: (3, "i"), float: (4, "f"), str: (2, "s")}
    return (*kinds[type(value)], value)


def _attribute(value):
    if isinstance(value, Raw):
        return value.message
    if not isinstance(value, list):
        return [_scalar(value)]
    if value and isinstance(value[0], list):
        rows = [[(1, "list_i", i) for i in row] for row in value]
        return [(14, "list_list_int", [(1, "list_list_i", r) for r in rows])]
    return [(1, "list", [_scalar(item) for item in value])]


def attributes(number, values):
    return [
        (number, "attr", [(1, "key", key), (2, "value", _attribute(value))])
        for key, value in values.items()
    ]


def desc(shape=(), dtype="float32", layout="ND", origin=None, **attrs):
    """`origin` is a layout and a shape."""
    if origin:
        attrs |= {"origin_format": origin[0], "origin_shape": list(origin[1])}
    return [
        (2, "dtype", Enum(*WIRE_TYPES[str(dtype)])),
        (3, "shape", [(1, "dim", extent) for extent in shape]),
        (4, "layout", layout),
        *attributes(5, attrs),
    ]


def tensor(descriptor, data=b""):
    return Raw([(12, "t", [(1, "desc", descriptor), (2, "data", data)])])


@dataclass
class Graph:
    name: str = "main"
    ops: list = field(default_factory=list)

    def op(self, kind, *inputs, name=None, ins=(), outs=(), subs=(), **attrs):
        """Adds a node, and gives its first output as "name:0"."""
        name = name or f"{kind}_{len(self.ops)}"
        self.ops.append(
            [
                (1, "name", name),
                (2, "type", kind),
                *[(5, "input", edge) for edge in inputs],
                *attributes(10, attrs),
                *[(33, "input_desc", one) for one in ins],
                *[(34, "output_desc", one) for one in outs],
                *[(35, "subgraph_name", one) for one in subs],
            ]
        )
        return f"{name}:0"

    def data(self, name, descriptor, **attrs):
        return self.op("Data", "", name=name, outs=[descriptor], **attrs)

    def const(self, array, layout="ND", origin=None, name=None):
        array = np.asarray(array)
        descriptor = desc(array.shape, array.dtype, layout, origin)
        value = tensor(descriptor, array.tobytes())
        return self.op("Const", name=name, outs=[descriptor], value=value)

    def returns(self, *edges, ins=()):
        self.op("NetOutput", *edges, name="Node_Output", ins=ins)
        return self

    def message(self):
        return [(1, "name", self.name), *[(6, "op", op) for op in self.ops]]


def model(*graphs, **attrs):
    return [
        (1, "name", "model"),
        *[(7, "graph", graph.message()) for graph in graphs],
        *attributes(11, attrs),
    ]


def air(*graphs):
    return to_binary(model(*graphs))


def om(*models, version=2, wide=False):
    """Each of `models` is a ModelDef message and its weights."""
    body = b""
    for message, weights in models:
        parts = [(3, b"kernels"), (1, weights), (0, to_binary(message))]
        body += struct.pack("<I4x" if wide else "<I", len(parts))
        offset = 0
        for kind, data in parts:
            entry = "<I4xQQ" if wide else "<III"
            body += struct.pack(entry, kind, offset, len(data))
            offset += len(data)
        body += b"".join(data for _, data in parts)
    header = bytearray(256)
    struct.pack_into("<4sII", header, 0, b"IMOD", 256, version << 28)
    if version == 2:
        struct.pack_into("<I", header, 156, len(models))
    struct.pack_into("<Q", header, 184 if wide else 76, len(body))
    return bytes(header) + body
