"""Writes and reads Paddle's files without Paddle, for the tests."""

import json
import struct
from dataclasses import dataclass, field

import numpy as np

CODES = {"bool": 0, "int32": 2, "int64": 3, "float32": 5, "float64": 6}
_DENSE, _FEED, _FETCH = 7, 9, 10


def _varint(number):
    number &= (1 << 64) - 1
    out = bytearray()
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    return bytes([*out, number])


def message(*fields):
    """A protobuf message of (number, value) pairs. A list is repeated."""
    out = b""
    for number, values in fields:
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, float):
                out += _varint(number << 3 | 5) + struct.pack("<f", value)
            elif isinstance(value, int):
                out += _varint(number << 3) + _varint(value)
            else:
                data = value.encode() if isinstance(value, str) else value
                out += _varint(number << 3 | 2) + _varint(len(data)) + data
    return out


def _parse(data):
    """A message's fields by number, each a list of integers or of bytes."""
    fields, at = {}, 0

    def varint():
        nonlocal at
        number = shift = 0
        while True:
            number |= (data[at] & 127) << shift
            at, shift = at + 1, shift + 7
            if data[at - 1] < 128:
                return number - (number >> 63 << 64)

    while at < len(data):
        number, kind = divmod(varint(), 8)
        if kind == 0:
            value = varint()
        else:
            size = varint() if kind == 2 else {1: 8, 5: 4}[kind]
            value, at = data[at : at + size], at + size
        fields.setdefault(number, []).append(value)
    return fields


def _tensor_desc(dtype, dims):
    return message((1, CODES[np.dtype(dtype).name]), (2, list(dims)))


def record(array, sequence_offsets=()):
    """One tensor of a parameter file."""
    levels = b"".join(
        struct.pack(f"<{len(level) + 1}Q", 8 * len(level), *level)
        for level in sequence_offsets
    )
    desc = _tensor_desc(array.dtype, array.shape)
    start = struct.pack("<IQ", 0, len(sequence_offsets)) + levels
    return start + struct.pack("<Ii", 0, len(desc)) + desc + array.tobytes()


def combined(parameters):
    return b"".join(record(parameters[name]) for name in sorted(parameters))


class Long(int):
    """An attribute of type LONG, or in a list LONGS."""


class Variable(str):
    """An attribute that names the variable with its value."""


def _attribute(name, value):
    is_list = isinstance(value, list)
    kind = type(next(iter(value), 0) if is_list else value)
    # The attribute type and the value's field: for one, and for a list.
    code, number = {
        int: ((0, 3), (3, 6)),
        float: ((1, 4), (4, 7)),
        str: ((2, 5), (5, 8)),
        bool: ((6, 10), (7, 11)),
        Long: ((9, 13), (11, 15)),
        Variable: ((13, 17), (14, 18)),
    }[kind][is_list]
    return message((1, name), (2, code), (number, value))


@dataclass
class Legacy:
    """A program of Paddle 1.x or 2.x."""

    parameters: dict = field(default_factory=dict)
    _variables: dict = field(default_factory=dict)
    _ops: list = field(default_factory=list)
    _feeds: int = 0
    _fetches: int = 0

    def declare(self, name, dims=(), dtype="float32", persistable=False):
        dense = message((1, _tensor_desc(dtype, dims)))
        kind = message((1, _DENSE), (3, dense))
        self._variables[name] = message((1, name), (2, kind), (3, persistable))
        return name

    def feed(self, name, dims, dtype="float32", column=None):
        self.declare(name, dims, dtype)
        column = self._feeds if column is None else column
        self.op("feed", {"X": "feed"}, {"Out": name}, col=column)
        self._feeds += 1
        return name

    def fetch(self, name, column=None):
        column = self._fetches if column is None else column
        self.op("fetch", {"X": name}, {"Out": "fetch"}, col=column)
        self._fetches += 1

    def parameter(self, name, array):
        self.parameters[name] = array
        return self.declare(name, array.shape, array.dtype, persistable=True)

    def op(self, kind, inputs, outputs, /, **attributes):
        for names in outputs.values():
            for name in names if isinstance(names, list) else [names]:
                if name not in self._variables and name != "fetch":
                    self.declare(name)
        self._ops.append(
            message(
                (1, [message((1, k), (2, v)) for k, v in inputs.items()]),
                (2, [message((1, k), (2, v)) for k, v in outputs.items()]),
                (3, kind),
                (4, [_attribute(*each) for each in attributes.items()]),
            )
        )

    def __bytes__(self):
        holders = [
            message((1, name), (2, message((1, kind))), (3, True))
            for name, kind in (("feed", _FEED), ("fetch", _FETCH))
        ]
        variables = [*holders, *self._variables.values()]
        block = message((1, 0), (2, -1), (3, variables), (4, self._ops))
        return message((1, block))

    def save(self, folder, program="__model__", parameters=None):
        """With a file for each parameter, unless `parameters` names one."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / program).write_bytes(bytes(self))
        if parameters:
            (folder / parameters).write_bytes(combined(self.parameters))
        else:
            for name, array in self.parameters.items():
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_bytes(record(array))
        return folder / program


def _pir_type(dims, tag="f32"):
    parts = [{"#": f"0.t_{tag}"}, list(dims), "NCHW", [], 0]
    return {"#": "0.t_dtensor", "D": parts}


def _pir_attribute(value):
    if isinstance(value, dict):
        return value
    if isinstance(value, list):
        return {"#": "0.a_array", "D": list(map(_pir_attribute, value))}
    tag = {bool: "bool", int: "i32", float: "f64", str: "str"}[type(value)]
    return {"#": f"0.a_{tag}", "D": value}


class Pir:
    """A program of Paddle 3.x. Values are their ids."""

    def __init__(self):
        self.parameters = {}
        self._ops = []
        self._last_id = 0

    def _result(self, kind):
        self._last_id += 1
        return {"%": self._last_id, "TT": kind}

    def op(self, tag, *operands, types=None, regions=(), **attributes):
        """Gives the id of its last result."""
        op = {
            "#": tag,
            "I": [{"%": operand} for operand in operands],
            "O": [self._result(kind) for kind in types or [_pir_type([])]],
            "A": [
                {"N": name, "AT": _pir_attribute(value)}
                for name, value in attributes.items()
            ],
        }
        self._ops.append(op | ({"regions": regions} if regions else {}))
        return self._last_id

    def region(self, write, arguments=()):
        """`write` adds the ops, and gives the values to yield."""
        outer, self._ops = self._ops, []
        self.op("2.yield", *write())
        self._ops[-1]["O"] = []
        ids = [{"#": each, "TT": _pir_type([])} for each in arguments]
        block, self._ops = {"#": "block", "args": ids, "ops": self._ops}, outer
        return {"#": "region", "blocks": [block]}

    def results(self, count, as_list=False):
        """For the `types` of an op."""
        types = [_pir_type([])] * count
        return [{"#": "0.t_vec", "D": types}] if as_list else types

    def data(self, name, dims):
        return self.op("1.data", types=[_pir_type(dims)], name=name)

    def full(self, value, dtype="float32"):
        dtype = {"#": "1.a_dtype", "D": dtype}
        return self.op("1.full", value=value, dtype=dtype)

    def parameter(self, name, array):
        self.parameters[name] = array
        result = self._result(_pir_type(array.shape))
        self._ops.append({"#": "p", "A": [0, 1, 1, name], "O": result})
        return self._last_id

    def fetch(self, *values):
        for column, value in enumerate(values):
            self.op("1.fetch", value, name=f"out{column}", col=column)

    def __bytes__(self):
        block = {"#": "block_0", "args": [], "ops": self._ops}
        document = {
            "base_code": {"magic": "pir", "trainable": False, "version": 1},
            "program": {"regions": [{"#": "region_0", "blocks": [block]}]},
        }
        return json.dumps(document).encode()

    def save(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "net.json").write_bytes(bytes(self))
        (folder / "net.pdiparams").write_bytes(combined(self.parameters))
        return folder / "net.json"


def recorded_shapes(program):
    """Those of the parameters and of the other tensors, by our names."""
    parameters, others = {}, {}
    if program.suffix == ".json":
        region = json.loads(program.read_text())["program"]["regions"][0]
        for op in region["blocks"][0]["ops"]:
            if op["#"] == "p":
                parameters[op["A"][3]] = op["O"]["TT"]["D"][1]
            elif (result := op["O"][0])["TT"]["#"] == "0.t_dtensor":
                others[f"value_{result['%']}"] = result["TT"]["D"][1]
        return parameters, others
    block = _parse(_parse(program.read_bytes())[1][0])
    for variable in map(_parse, block[3]):
        kind = _parse(variable[2][0])
        if kind[1] == [_DENSE]:
            dims = _parse(_parse(kind[3][0])[1][0]).get(2, [])
            group = parameters if variable.get(3) == [1] else others
            group[variable[1][0].decode()] = dims
    return parameters, others
