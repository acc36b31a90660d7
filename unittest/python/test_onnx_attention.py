"""Attention operators where lengths differ, and where hidden keys hold junk."""

import gearshift
import numpy as np
import pytest
from onnx_nodes import Fixed, check, floats, node_model
from onnx_testing import (
    PASSES_ON_AND_OFF,
    assert_close,
    assert_gives,
    run,
    run_onnx_runtime,
)

each = pytest.mark.parametrize
f32, i32 = np.float32, np.int32
GROUPED = "com.microsoft.GroupQueryAttention"
MULTI_HEAD = "com.microsoft.MultiHeadAttention"
HEADS = {"num_heads": 4, "kv_num_heads": 2, "outputs": 3}
ANGLES = [Fixed(wave(floats(12, 8))) for wave in (np.cos, np.sin)]


def grouped_inputs(queries, keys, past, lengths, total=None):
    batch = len(lengths)
    return [
        floats(batch, queries, 64),
        *(floats(batch, keys, 32, seed=seed) for seed in range(2)),
        *(floats(batch, 2, past, 16, seed=seed) for seed in range(2)),
        i32(lengths) - 1,
        i32(total or max(lengths)),
    ]


def assert_fails(op, inputs, message, **options):
    for dynamic in (False, "all"):
        model, feeds = node_model(op, inputs, dynamic=dynamic, **options)
        for disabled_passes in PASSES_ON_AND_OFF:
            with pytest.raises(gearshift.Error, match=message):
                run(model, feeds, disabled_passes)


@each(
    "step",
    [
        (1, 0, 5, [5]),
        (1, 0, 5, [4, 2]),
        (3, 0, 6, [5]),
        (3, 0, 5, [3, 2]),
        (3, 3, 5, [3, 1]),
        (3, 3, 8, [5]),
        (1, 1, 8, [5, 2]),
        (3, 3, 5, [4], 3),
    ],
    ids=str,
)
@each(
    "attributes",
    [
        {},
        {"do_rotary": 1},
        {"causal": 0},
        {"local_window_size": 2},
        {"softcap": 1.5},
    ],
    ids=str,
)
def test_a_cache_may_be_shared_or_longer_than_its_contents(step, attributes):
    inputs = [*grouped_inputs(*step), *ANGLES]
    check(GROUPED, inputs, **HEADS, **attributes)


@each(
    ("step", "message"),
    [
        ((1, 2, 5, [7]), "as many as the queries"),
        ((3, 1, 5, [6]), "as many as the queries"),
        ((1, 1, 2, [5]), "seqlens_k"),
        ((1, 0, 5, [6]), "seqlens_k"),
        ((1, 1, 5, [7], 6), "seqlens_k"),
        ((1, 1, 5, [0], 3), "seqlens_k"),
    ],
    ids=str,
)
def test_lengths_that_the_cache_cannot_have_are_named(step, message):
    assert_fails(GROUPED, grouped_inputs(*step), message, **HEADS)


@each("step", [(3, 3, 0, [3, 2]), (3, 3, 5, [8]), (1, 1, 5, [6, 3])], ids=str)
def test_a_first_prompt_counts_from_its_first_position(step):
    positions = np.int64([[4, 1, 7], [2, 3, 4]])[: len(step[3]), : step[0]]
    inputs = [*grouped_inputs(*step), *ANGLES, positions]
    check(GROUPED, inputs, do_rotary=1, **HEADS)


@each("step", [(1, 1, 8, [5, 2]), (3, 3, 0, [3, 3])], ids=str)
def test_sinks_join_the_softmax(step):
    inputs = grouped_inputs(*step)
    check(GROUPED, [*inputs, None, None, None, None, floats(4)], **HEADS)
    check(GROUPED, inputs, smooth_softmax=1, **HEADS)


@each("capacity", [3, 5])
def test_a_sliding_cache_keeps_its_size(capacity):
    options = {"sliding_window_cache": 1, "local_window_size": 3, **HEADS}
    ours = theirs = [np.zeros((1, 2, capacity, 16), f32)] * 2
    total = 0
    for count in (2, 1, 1, 1, 1, 3, 1, 1):
        total += count
        fresh = [floats(1, count, n, seed=total + n) for n in (64, 32)]
        fresh.append(floats(1, count, 32, seed=total))
        rest = [i32([total - 1]), i32(total), *ANGLES]
        y, *ours = run(
            *node_model(GROUPED, [*fresh, *ours, *rest], do_rotary=1, **options)
        )
        want, *theirs = run_onnx_runtime(
            *node_model(
                GROUPED, [*fresh, *theirs, *rest], do_rotary=1, **options
            )
        )
        np.testing.assert_allclose(y, want, atol=2e-5)
        # Rows past the window may hold anything.
        rows = min(total, 3)
        for got, expected in zip(ours, theirs, strict=True):
            assert got.shape == expected.shape
            np.testing.assert_allclose(
                got[:, :, :rows], expected[:, :, :rows], atol=2e-5
            )


def test_a_long_prompt_needs_no_mask():
    tokens = 5120
    model, feeds = node_model(
        GROUPED, grouped_inputs(tokens, tokens, 0, [tokens]), **HEADS
    )
    compiled = gearshift.load(model.SerializeToString()).compile()
    compiled.run(feeds, memory_limit=8 << 20)


def test_a_bias_must_cover_the_valid_keys():
    inputs = [*grouped_inputs(1, 1, 8, [5]), None, None, None]
    check(GROUPED, [*inputs, floats(1, 1, 1, 5)], **HEADS)
    assert_fails(
        GROUPED, [*inputs, floats(1, 1, 1, 4)], "attention_bias", **HEADS
    )


@each(
    "lengths", [(1, 4, 0), (2, 4, 0), (4, 2, 0), (1, 3, 2), (2, 0, 3)], ids=str
)
def test_unidirectional_queries_need_not_be_as_many_as_the_keys(lengths):
    queries, keys, past = lengths
    inputs = [
        floats(2, queries, 8),
        floats(2, keys, 8, seed=1),
        floats(2, keys, 8, seed=2),
    ]
    if past:
        inputs += [
            None,
            None,
            None,
            floats(2, 2, past, 4),
            floats(2, 2, past, 4, seed=1),
        ]
    check(MULTI_HEAD, inputs, num_heads=2, unidirectional=1, outputs=3)


@each("unidirectional", [0, 1])
@each("mask", [i32([[0, 0, 0], [0, 1, 1]]), i32([0, 2])], ids=["keys", "ends"])
def test_a_query_whose_keys_are_all_masked_attends_to_them(
    mask, unidirectional
):
    inputs = [*(floats(2, 3, 8, seed=seed) for seed in range(3)), None, mask]
    # Adding -10000 leaves the scores three decimals.
    check(
        MULTI_HEAD,
        inputs,
        tolerance=2e-3,
        num_heads=2,
        unidirectional=unidirectional,
    )


def standard_inputs(queries, keys):
    return [
        floats(2, 4, queries, 8),
        floats(2, 2, keys, 8),
        floats(2, 2, keys, 6),
    ]


@each("queries", [1, 3])
@each("softcap", [0.0, 2.0])
def test_causal_queries_are_the_last_of_the_valid_keys(queries, softcap):
    inputs = [*standard_inputs(queries, 5), None, None, None, np.int64([2, 5])]
    check("Attention", inputs, version=24, is_causal=1, softcap=softcap)


@each("lengths", [(1, 3, 2), (1, 3, 0), (2, 3, 2)], ids=str)
def test_causal_queries_follow_the_past(lengths):
    queries, keys, past = lengths
    inputs = [
        *standard_inputs(queries, keys),
        None,
        floats(2, 2, past, 8),
        floats(2, 2, past, 6),
    ]
    check("Attention", inputs, version=23, is_causal=1, outputs=3)


@each("joined", [False, True])
def test_a_query_that_sees_no_key_gives_zeros(joined):
    inputs = (
        [floats(2, 3, 16, seed=seed) for seed in range(3)]
        if joined
        else standard_inputs(3, 3)
    )
    heads = {"q_num_heads": 4, "kv_num_heads": 4} if joined else {}
    check(
        "Attention", [*inputs, np.tri(3, k=-1, dtype=bool)], version=23, **heads
    )


def test_a_mask_of_one_column_broadcasts_before_opset_24():
    inputs = standard_inputs(3, 5)
    want = run(*node_model("Attention", inputs, version=23))
    mask = np.ones((3, 1), bool)
    assert_gives(*node_model("Attention", [*inputs, mask], version=23), want)


def test_masks_and_lengths_must_not_reach_past_the_keys():
    inputs = standard_inputs(3, 5)
    assert_fails(
        "Attention", [*inputs, floats(3, 6)], "longer than the keys", version=24
    )
    inputs += [None, None, None, np.int64([2, 6])]
    assert_fails("Attention", inputs, "nonpad_kv_seqlen", version=24)


def test_rotary_embedding_needs_a_position_for_each_token():
    x, ids = floats(1, 3, 16), np.int64([[4]])
    assert_fails(
        "com.microsoft.RotaryEmbedding", [x, ids, *ANGLES], "each token"
    )
    assert_fails(
        "RotaryEmbedding",
        [x, *ANGLES, ids],
        "each token",
        version=23,
        num_heads=1,
    )


def assert_ignores(op, inputs, spoiled, junk, rows=np.s_[:], **options):
    """`spoiled` maps inputs to the part that must not reach `rows` of y."""
    want = run_onnx_runtime(*node_model(op, inputs, **options))[0]
    inputs = list(inputs)
    for i, part in spoiled.items():
        inputs[i] = inputs[i].copy()
        inputs[i][part] = junk
    model, feeds = node_model(op, inputs, **options)
    for disabled_passes in PASSES_ON_AND_OFF:
        assert_close(
            run(model, feeds, disabled_passes)[0][rows], want[rows], 2e-5
        )


JUNK = each("junk", [np.nan, np.inf, 1e30])
LAST_KEY = np.s_[..., -1, :]


@JUNK
@each("options", [{}, {"softcap": 2.0}, {"outputs": [1, 0, 0, 1]}], ids=str)
@each("hiding", ["bool", "float", "lengths", "causal"])
def test_a_hidden_key_does_not_reach_attention(junk, options, hiding):
    shown = np.tile(np.arange(4) < 3, (4, 1))
    rest = {
        "bool": [shown],
        "float": [np.where(shown, floats(4, 4), f32(-np.inf))],
        "lengths": [None, None, None, np.int64([3, 2])],
        "causal": [],
    }[hiding]
    assert_ignores(
        "Attention",
        [*standard_inputs(4, 4), *rest],
        {1: LAST_KEY, 2: LAST_KEY},
        junk,
        rows=np.s_[:, :, :3],
        version=24,
        is_causal=int(hiding == "causal"),
        **options,
    )


@JUNK
@each("mask", [i32([[1, 1, 0], [0, 1, 0]]), i32([2, 1])], ids=["keys", "ends"])
def test_a_masked_key_does_not_reach_multi_head_attention(junk, mask):
    inputs = [floats(2, 3, 8, seed=seed) for seed in range(3)]
    inputs += [None, mask, floats(2, 1, 3, 3)]
    assert_ignores(
        MULTI_HEAD, inputs, {1: LAST_KEY, 2: LAST_KEY}, junk, num_heads=2
    )


@JUNK
@each("softcap", [0.0, 2.0])
def test_rows_outside_the_window_do_not_reach_grouped_attention(junk, softcap):
    unseen = np.s_[:, :, [0, 1, 2, 6, 7]]
    assert_ignores(
        GROUPED,
        grouped_inputs(1, 1, 8, [6]),
        {3: unseen, 4: unseen},
        junk,
        local_window_size=3,
        softcap=softcap,
        **HEADS,
    )


@each("softcap", [0.0, 2.0])
def test_a_visible_nan_stays(softcap):
    inputs = [*standard_inputs(2, 3), np.ones((2, 3), bool)]
    inputs[1][LAST_KEY] = np.nan
    model, feeds = node_model("Attention", inputs, version=23, softcap=softcap)
    assert_gives(model, feeds, [np.full((2, 4, 2, 6), np.nan, f32)])
