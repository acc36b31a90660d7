"""Ops that compute each element from the elements at the same place."""

import numpy as np

from tools.models.compare import HALF, WITHIN_ONE
from tools.models.ops.spec import (
    FEATURES,
    FRAME,
    HIDDEN,
    MASK,
    SCORES,
    TABLE,
    Op,
    boolean,
    f16,
    f32,
    f64,
    i8,
    i32,
    i64,
    microsoft,
    normal,
    of_types,
    positive,
    u8,
    uniform,
    weights,
)

# The numbers that ONNX gives to types.
_FLOAT, _UINT8, _INT32, _INT64, _BOOL, _FLOAT16, _DOUBLE = 1, 2, 6, 7, 9, 10, 11

_ACTIVATIONS = "Relu LeakyRelu Sigmoid HardSigmoid HardSwish Elu Selu Mish"
_FUNCTIONS = "Tanh Erf Gelu Exp Softplus Softsign Sin Cos Atan Sinh Asinh"
_EXACT = "Abs Neg Sign Floor Round IsNaN IsInf"
_FRACTIONS = uniform(np.float32, -0.99, 0.99, HIDDEN)
_BYTES = (0.05, np.uint8(128))  # A scale and a zero point.

UNARY = [
    *(Op(f"{op} f32", f32(FEATURES)) for op in _ACTIVATIONS.split()),
    *(Op(f"{op} f32", f32(HIDDEN)) for op in _FUNCTIONS.split()),
    *(Op(f"{op} f32", f32(TABLE)) for op in _EXACT.split()),
    *(
        Op(f"{op} f32", positive(HIDDEN))
        for op in ("Log", "Sqrt", "Reciprocal")
    ),
    *(Op(f"{op} f32", _FRACTIONS) for op in ("Tan", "Asin", "Acos", "Atanh")),
    Op("Gelu tanh", f32(HIDDEN), approximate="tanh"),
    Op("Sigmoid f16", f16(FEATURES), check=HALF),
    *(Op(f"{op} f64", f64(TABLE)) for op in ("Exp", "Tanh", "Sin")),
    Op("Sqrt f64", uniform(np.float64, 0.1, 4, TABLE)),
    *(Op(f"Abs {name}", x(TABLE)) for name, x in of_types("f64 i32 i64")),
    Op("Clip f32", f32(FEATURES), 0.0, 6.0),
    Op("Clip f64", f64(TABLE), np.float64(-1), np.float64(1)),
    Op("Clip i32", i32(TABLE), np.int32(0), np.int32(255)),
    Op("Clip i64", i64(TABLE), 0, 255),
]

ARITHMETIC = [
    *(
        Op(f"{op} {name}", x(TABLE), x(TABLE))
        for op in ("Add", "Mul", "Max")
        for name, x in of_types("f32 f64 i32 i64")
    ),
    *(
        Op(f"Sub broadcast {name}", x((1000, 1)), x((1, 512)))
        for name, x in of_types("f32 f64 i32 i64")
    ),
    Op("Add f16", f16(HIDDEN), f16(HIDDEN), check=HALF),
    Op("Add bias", f32(HIDDEN), weights(768)),
    Op("Add attention mask", f32(SCORES), f32((1, 1, 1, 256))),
    Op("Mul by channel", f32(FEATURES), f32((1, 64, 1, 1))),
    Op("Mul by scalar", f32(SCORES), 0.125),
    Op("Sub mean of RGB pixels", f32((1, 720, 1280, 3)), weights(3)),
    Op("Div by row", f32(HIDDEN), positive((1, 512, 1))),
    Op("Div f32", f32(TABLE), positive(TABLE)),
    Op("Div f64", f64(TABLE), uniform(np.float64, 0.1, 4, TABLE)),
    Op("Div i32", i32(TABLE), uniform(np.int32, 1, 100, TABLE)),
    Op("Div i64", i64(TABLE), uniform(np.int64, 1, 100, TABLE)),
    Op("Mod f32", f32(TABLE), positive(TABLE), fmod=1),
    Op("Mod i32", i32(TABLE), uniform(np.int32, 1, 100, TABLE)),
    Op("Mod i64", i64(TABLE), uniform(np.int64, 1, 100, TABLE)),
    Op("Pow 2", f32(HIDDEN), 2.0),
    Op("Pow 0.5", positive(HIDDEN), 0.5),
    Op("Pow f32", positive(HIDDEN), f32(HIDDEN)),
    Op("PRelu by channel", f32(FEATURES), weights(64, 1, 1)),
    Op("Sum of three", f32(HIDDEN), f32(HIDDEN), f32(HIDDEN)),
    microsoft(
        "QLinearAdd u8",
        *(u8(FEATURES), *_BYTES, u8(FEATURES), *_BYTES, 0.07, np.uint8(120)),
        check=WITHIN_ONE,
    ),
]

LOGIC = [
    *(
        Op(f"{op} {name}", x(TABLE), x(TABLE))
        for op in ("Equal", "Less")
        for name, x in of_types("f32 f64 i32 i64")
    ),
    *(
        Op(f"LessOrEqual broadcast {name}", x((1024, 1)), x((1, 1024)))
        for name, x in of_types("f32 f64 i32 i64")
    ),
    Op("Greater than scalar", f32(FEATURES), 0.5),
    *(
        Op(f"{op} bool", boolean(MASK), boolean(MASK))
        for op in ("And", "Or", "Xor", "Equal")
    ),
    Op("And broadcast bool", boolean(MASK), boolean((1, 1, 1, 512))),
    Op("Not bool", boolean(MASK)),
    *(
        Op(f"BitwiseAnd {name}", x(TABLE), x(TABLE))
        for name, x in of_types("i32 i64")
    ),
    Op("BitShift u8", u8(FRAME), np.uint8(2), direction="RIGHT"),
    *(
        Op(f"Where {name}", boolean(TABLE), x(TABLE), x(TABLE))
        for name, x in of_types("f32 f64 i32 i64")
    ),
    Op("Where causal mask", boolean((1, 1, 256, 256)), f32(SCORES), -1e4),
]

CASTS = [
    Op("Cast u8 to f32", u8(FRAME), to=_FLOAT),
    Op("Cast f32 to u8", uniform(np.float32, 0, 255, FRAME), to=_UINT8),
    Op("Cast f32 to i32", normal(np.float32, 100, TABLE), to=_INT32),
    Op("Cast f32 to i64", normal(np.float32, 100, TABLE), to=_INT64),
    Op("Cast f32 to f16", f32(HIDDEN), to=_FLOAT16),
    Op("Cast f16 to f32", f16(HIDDEN), to=_FLOAT),
    Op("Cast f32 to f64", f32(TABLE), to=_DOUBLE),
    Op("Cast i64 to f32", i64(TABLE), to=_FLOAT),
    Op("Cast i64 to i32", i64(TABLE), to=_INT32),
    Op("Cast bool to f32", boolean(SCORES), to=_FLOAT),
    *(
        Op(f"Cast {name} to bool", x(TABLE), to=_BOOL)
        for name, x in of_types("f32 f64 i64")
    ),
    Op("QuantizeLinear u8", f32(FEATURES), *_BYTES, check=WITHIN_ONE),
    Op(
        "QuantizeLinear i8 by channel",
        *(f32(FEATURES), uniform(np.float32, 0.02, 0.05, (64,)).weight),
        uniform(np.int8, 0, 1, (64,)).weight,
        check=WITHIN_ONE,
    ),
    Op("DequantizeLinear u8", u8(FEATURES), *_BYTES),
    Op("DequantizeLinear i8 by row", i8(TABLE), weights(1000), axis=0),
    Op("DynamicQuantizeLinear", f32(HIDDEN), outputs=3, check=WITHIN_ONE),
]
