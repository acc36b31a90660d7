"""Ops that read or write where indices say."""

import numpy as np

from tools.models.inputs import Array
from tools.models.ops.spec import (
    TABLE,
    Op,
    Tensor,
    boolean,
    f32,
    indices,
    of_types,
    weights,
)

_CACHE = (1, 8, 2048, 128)
_NODES, _EDGES = 10_000, 50_000


def _shuffled_rows(rng: np.random.Generator) -> Array:
    """No place is written twice, since the winner would be undefined."""
    return rng.permuted(np.indices(TABLE)[1], axis=1)[:, :128]


def _places_in_cache(_: np.random.Generator) -> Array:
    return np.array([[0, head, 700] for head in range(8)])


INDEXING = [
    Op("Gather embeddings", weights(30522, 384), indices(30522, (8, 128))),
    Op("Gather columns", f32(TABLE), indices(512, (256,)), axis=1),
    Op("Gather scalars", f32((65536,)), indices(65536, (500_000,))),
    Op("Gather one channel", f32((1, 720, 1280, 3)), 1, axis=3),
    *(
        Op(f"GatherElements {name}", x(TABLE), indices(512, TABLE), axis=1)
        for name, x in of_types("f32 i64 bool")
    ),
    Op("GatherElements axis 0", f32(TABLE), indices(1000, TABLE), axis=0),
    Op("GatherND rows", f32((_NODES, 64)), indices(_NODES, (20_000, 1))),
    Op("GatherND points", f32((512, 512)), indices(512, (200_000, 2))),
    *(
        Op(
            f"ScatterElements {name}",
            *(x(TABLE), Tensor(_shuffled_rows), x((1000, 128))),
            axis=1,
        )
        for name, x in of_types("f32 i64 bool")
    ),
    Op(
        "ScatterElements add",
        *(f32((_NODES, 16)), indices(_NODES, (_EDGES, 16)), f32((_EDGES, 16))),
        reduction="add",
    ),
    Op(
        "ScatterND rows",
        f32((_NODES, 128)),
        Tensor(lambda rng: rng.permutation(_NODES)[:2000, None]),
        f32((2000, 128)),
    ),
    Op("ScatterND cache", f32(_CACHE), Tensor(_places_in_cache), f32((8, 128))),
    Op(
        "ScatterND add messages",
        *(f32((_NODES, 64)), indices(_NODES, (_EDGES, 1)), f32((_EDGES, 64))),
        reduction="add",
    ),
    Op(
        "TensorScatter",
        *(f32(_CACHE), f32((1, 8, 1, 128)), indices(2048, (1,))),
        opset=24,
    ),
    Op("Compress rows", f32((_NODES, 84)), boolean((_NODES,)), axis=0),
]
