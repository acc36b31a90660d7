"""Matrix products, and the layers for sequences that are built on them."""

from typing import Any

import numpy as np

from tools.models.compare import HALF, WITHIN_ONE
from tools.models.ops.spec import (
    Op,
    f16,
    f32,
    f64,
    i8,
    i32,
    indices,
    int8_weights,
    microsoft,
    u7,
    u8,
    uniform,
    weights,
)

_TOKENS = (128, 768)
_HEADS = (1, 12, 256, 64)
_ZERO = np.uint8(64)


def _four_bits(title: str, rows: int, depth: int, columns: int) -> Op:
    blocks = depth // 32
    return microsoft(
        f"MatMulNBits {title}",
        f32((1, rows, depth)),
        u8((columns, blocks, 16)).weight,
        uniform(np.float32, 0.002, 0.02, (columns, blocks)).weight,
        K=depth,
        N=columns,
        bits=4,
        block_size=32,
    )


PRODUCTS = [
    Op("MatMul weights", f32(_TOKENS), weights(768, 3072)),
    Op("MatMul one token", f32((1, 2048)), weights(2048, 2048)),
    Op("MatMul few outputs", f32((8, 65536)), weights(65536, 10)),
    Op("MatMul run-time", f32((512, 512)), f32((512, 512))),
    Op("MatMul heads", f32(_HEADS), f32((1, 12, 64, 256))),
    Op("MatMul matrix by vector", f32((4096, 512)), f32((512,))),
    Op("MatMul vector by matrix", f32((1, 1024)), f32((1024, 2048))),
    Op("MatMul batch of 4x4", f32((20_000, 4, 4)), f32((20_000, 4, 4))),
    Op("MatMul f16", f16(_TOKENS), f16((768, 768)).weight, check=HALF),
    Op("MatMul f64", f64((256, 256)), f64((256, 256))),
    Op("MatMul i32", i32((256, 256)), i32((256, 256))),
    Op("Gemm", f32((32, 2048)), weights(1000, 2048), weights(1000), transB=1),
    Op("Gemm transposed", f32((2048, 256)), f32((2048, 256)), transA=1),
    Op("Einsum dot", f32((4096, 256)), f32((4096, 256)), equation="ij,ij->i"),
    Op("Einsum heads", f32(_HEADS), f32(_HEADS), equation="bhqd,bhkd->bhqk"),
    Op("Einsum outer", f32((2048,)), f32((256,)), equation="i,j->ij"),
    Op("MatMulInteger weights", u7(_TOKENS), int8_weights(768, 768), _ZERO),
    Op("MatMulInteger run-time", u7(_HEADS), i8((1, 12, 64, 256)), _ZERO),
    Op("MatMulInteger run-time deep", u7((64, 4096)), i8((4096, 256)), _ZERO),
    Op(
        "QLinearMatMul",
        *(u7(_TOKENS), 0.02, _ZERO, int8_weights(768, 768), 0.002, np.int8(0)),
        *(0.04, np.uint8(128)),
        check=WITHIN_ONE,
    ),
    _four_bits("one token", 1, 2048, 2048),
    _four_bits("prompt", 64, 1024, 1024),
]


def _recurrent(title: str, gates: int, batch: int, **more: Any) -> Op:
    width = 256
    matrix = weights(1, gates * width, width)
    operands = f32((100, batch, width)), matrix, matrix
    bias = weights(1, 2 * gates * width)
    return Op(title, *operands, bias, hidden_size=width, **more)


_ANGLES = uniform(np.float32, -1, 1, (2048, 32)).weight

SEQUENCE_LAYERS = [
    Op("Attention", *[f32(_HEADS)] * 3, opset=23),
    Op("Attention causal", *[f32(_HEADS)] * 3, is_causal=1, opset=23),
    Op(
        "Attention one token",
        *(f32((1, 32, 1, 64)), *[f32((1, 8, 1024, 64))] * 2),
        opset=23,
    ),
    Op(
        "RotaryEmbedding",
        *(f32((1, 32, 256, 64)), _ANGLES, _ANGLES, indices(2048, (1, 256))),
        opset=23,
    ),
    _recurrent("LSTM", gates=4, batch=1),
    _recurrent("LSTM batch of 16", gates=4, batch=16),
    _recurrent("GRU", gates=3, batch=1, linear_before_reset=1),
    Op("STFT 512", f32((1, 160_000, 1)), 160, weights(512), 512),
    Op("STFT 400", f32((1, 32_000, 1)), 160, weights(400), 400),
    Op("DFT", f32((256, 1024, 2))),
]
