"""The operators of ai.onnx.ml against ONNX Runtime."""

import gearshift
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_nodes import floats, integers, node_model
from onnx_testing import (
    assert_gives,
    assert_matches_onnx_runtime,
    load,
    run,
    run_onnx_runtime,
)
from random_forests import RandomForest

each = pytest.mark.parametrize
TRANSFORMS = ["NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO"]
X = floats(21, 5)
WORDS = np.array([["b", "zz"], ["", "é"]], object)


def ml_model(op, inputs, outputs=1, version=3, dynamic=True, **attributes):
    model, feeds = node_model(
        f"ai.onnx.ml.{op}", inputs, outputs, dynamic=dynamic, **attributes
    )
    model.opset_import.append(helper.make_opsetid("ai.onnx.ml", version))
    return model, feeds


def check(*arguments, **attributes):
    for dynamic in (False, True):
        model, feeds = ml_model(*arguments, dynamic=dynamic, **attributes)
        assert_matches_onnx_runtime(model, feeds, 3e-5)


def numbers(*shape, seed=0):
    return floats(*shape, seed=seed).ravel().tolist()


def labels_of(count, strings, ints="classlabels_ints"):
    if strings:
        return {"classlabels_strings": [f"class {i}" for i in range(count)]}
    # Of two classes, ONNX Runtime may give 0 or 1 whatever their labels are.
    return {ints: [0, 1] if count == 2 else [7 * i - 3 for i in range(count)]}


@each("transform", TRANSFORMS)
@each(("rows", "classes"), [(1, 2), (2, 2), (4, 4)])
@each("strings", [False, True])
def test_linear_classifier(transform, rows, classes, strings):
    check(
        "LinearClassifier",
        [X],
        2,
        coefficients=numbers(rows, 5),
        intercepts=numbers(rows),
        post_transform=transform,
        **labels_of(classes, strings),
    )


@each("transform", TRANSFORMS)
@each("targets", [1, 3])
@each("x", [X, X[0]], ids=["matrix", "row"])
def test_linear_regressor(transform, targets, x):
    check(
        "LinearRegressor",
        [x],
        coefficients=numbers(targets, 5),
        intercepts=numbers(targets),
        targets=targets,
        post_transform=transform,
    )


def test_spare_coefficients_are_ignored():
    model = ml_model(
        "LinearClassifier",
        [X],
        2,
        dynamic=False,
        coefficients=numbers(3, 7),
        intercepts=numbers(3),
        **labels_of(3, strings=False),
    )
    assert_matches_onnx_runtime(*model)


def test_probit():
    x = np.linspace(0.02, 0.98, 18, dtype="f")[:, None]
    model = ml_model(
        "LinearRegressor", [x], coefficients=[1.0], post_transform="PROBIT"
    )
    assert_matches_onnx_runtime(*model, 1e-4)


@each("kernel", ["LINEAR", "POLY", "RBF", "SIGMOID"])
@each(("vectors", "one_class"), [(0, 0), (6, 0), (6, 1)])
def test_svm_regressor(kernel, vectors, one_class):
    check(
        "SVMRegressor",
        [X],
        kernel_type=kernel,
        kernel_params=[0.3, 0.5, 3.0],
        coefficients=numbers(vectors or 5),
        n_supports=vectors,
        rho=[0.1],
        one_class=one_class,
        support_vectors=numbers(vectors, 5) or None,
    )


def test_an_infinite_feature_is_far_from_every_support_vector():
    check(
        "SVMRegressor",
        [np.float32([[np.inf, 1], [0, -np.inf], [0, 1]])],
        kernel_type="RBF",
        kernel_params=[0.3, 0.0, 0.0],
        coefficients=numbers(3),
        n_supports=3,
        rho=[0.1],
        support_vectors=numbers(3, 2),
    )


@each("transform", TRANSFORMS[:3])
@each("counts", [[2, 3], [2, 1, 3], [1, 2, 2, 1]], ids=str)
@each("probabilities", [False, True])
def test_svm_classifier(transform, counts, probabilities):
    pairs = len(counts) * (len(counts) - 1) // 2
    check(
        "SVMClassifier",
        [X],
        2,
        kernel_type="RBF",
        kernel_params=[0.2, 0.0, 3.0],
        vectors_per_class=counts,
        support_vectors=numbers(sum(counts), 5),
        coefficients=numbers(len(counts) - 1, sum(counts)),
        rho=[each / 9 for each in numbers(pairs)],
        prob_a=numbers(pairs, seed=1) if probabilities else None,
        prob_b=numbers(pairs, seed=2) if probabilities else None,
        post_transform=transform,
        **labels_of(len(counts), strings=probabilities),
    )


def test_svm_classifier_without_support_vectors():
    check(
        "SVMClassifier",
        [X],
        2,
        coefficients=numbers(3, 5),
        kernel_params=[0.0, 0.0, 0.0],
        rho=[0.2],
        **labels_of(3, strings=False),
    )


@each("aggregate", ["SUM", "AVERAGE", "MIN", "MAX"])
@each(("targets", "votes"), [(1, "all"), (3, "all"), (3, "one"), (40, "some")])
@each("dtype", [np.float32, np.float64])
def test_tree_regressor(aggregate, targets, votes, dtype):
    forest = RandomForest(targets, votes)
    for rows in (1, 7, 8, 133):
        check(
            "TreeEnsembleRegressor",
            [forest.rows(rows).astype(dtype)],
            n_targets=targets,
            aggregate_function=aggregate,
            # ONNX Runtime adds none to a target that has no vote.
            base_values=None if votes == "some" else numbers(targets),
            **forest.attributes("target"),
        )


@each("transform", TRANSFORMS)
@each(
    ("classes", "targets", "votes", "bases"),
    [
        (2, 1, "all", 0),
        (2, 1, "all", 1),
        (2, 1, "shares", 0),
        (2, 1, "all", 2),
        (2, 2, "all", 0),
        (2, 2, "all", 1),
        (2, 2, "all", 2),
        (2, 2, "shares", 0),
        (3, 3, "one", 3),
        (3, 3, "shares", 0),
        (4, 3, "all", 0),
    ],
)
@each("strings", [False, True])
def test_tree_classifier(transform, classes, targets, votes, bases, strings):
    forest = RandomForest(targets, votes)
    check(
        "TreeEnsembleClassifier",
        [forest.rows(50)],
        2,
        base_values=numbers(bases) or None,
        post_transform=transform,
        **labels_of(classes, strings, "classlabels_int64s"),
        **forest.attributes("class"),
    )


@each("trees", [1, 2, 3])
@each(
    ("targets", "votes"), [(1, "all"), (2, "shares"), (3, "one"), (9, "some")]
)
@each("dtype", [np.float32, np.float64])
def test_a_few_small_trees(trees, targets, votes, dtype):
    """These files are small enough to be seeds for the fuzzer."""
    forest = RandomForest(targets, votes, trees)
    x = forest.rows(9).astype(dtype)
    lists = forest.attributes("target")
    check(
        "TreeEnsembleRegressor",
        [x],
        n_targets=targets,
        aggregate_function="MAX" if trees == 2 else "SUM",
        **lists,
    )
    if votes in ("all", "shares"):
        check(
            "TreeEnsembleClassifier",
            [x],
            2,
            **labels_of(2, strings=True),
            **forest.attributes("class"),
        )


@each("aggregate", range(4))
def test_trees_that_test_for_membership(aggregate):
    def tensor(values, dtype="f"):
        return numpy_helper.from_array(np.array(values, dtype))

    check(
        "TreeEnsemble",
        [np.float32([[1], [2], [3], [np.nan], [9]])],
        version=5,
        n_targets=2,
        aggregate_function=aggregate,
        tree_roots=[0, 2],
        nodes_modes=tensor([6, 0, 6], np.uint8),
        nodes_splits=tensor([0, 2.5, 0]),
        membership_values=tensor([1, 9, np.nan, 3, np.nan]),
        nodes_featureids=[0, 0, 0],
        nodes_truenodeids=[0, 1, 3],
        nodes_trueleafs=[1, 1, 1],
        nodes_falsenodeids=[1, 2, 4],
        nodes_falseleafs=[0, 1, 1],
        leaf_targetids=[0, 1, 0, 1, 0],
        leaf_weights=tensor([1, 2, 4, 8, 16]),
    )


def test_trees_give_the_same_bits_on_any_threads_and_rows():
    forest = RandomForest(3, "all", trees=40)
    x = forest.rows(5000)
    model, _ = ml_model(
        "TreeEnsembleRegressor", [x], n_targets=3, **forest.attributes("target")
    )
    one, two = (load(model).compile(threads=n) for n in (1, 2))
    whole = one.run({"x0": x})["y0"]
    np.testing.assert_array_equal(two.run({"x0": x})["y0"], whole)
    np.testing.assert_array_equal(one.run({"x0": x[9:10]})["y0"], whole[9:10])


def stump(**changes):
    lists = {
        "n_targets": 1,
        "nodes_treeids": [0, 0, 0],
        "nodes_nodeids": [0, 1, 2],
        "nodes_featureids": [1, 0, 0],
        "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
        "nodes_values": [0.0, 0.0, 0.0],
        "nodes_truenodeids": [1, 0, 0],
        "nodes_falsenodeids": [2, 0, 0],
        "target_treeids": [0, 0],
        "target_nodeids": [1, 2],
        "target_ids": [0, 0],
        "target_weights": [1.0, 2.0],
    }
    return ml_model("TreeEnsembleRegressor", [X], **lists | changes)


def test_a_target_without_a_vote_has_its_base_value():
    want = np.column_stack(
        [np.where(X[:, 1] <= 0, 11, 12), np.full(len(X), 20)]
    )
    assert_gives(
        *stump(n_targets=2, base_values=[10.0, 20.0]), [want.astype("f")]
    )


@each(
    ("changes", "cause"),
    [
        ({"nodes_truenodeids": [0, 0, 0]}, "a tree has a cycle"),
        ({"nodes_falsenodeids": [9, 0, 0]}, "tree 0 has no node 9"),
        ({"nodes_featureids": [5, 0, 0]}, "read 6 features, got 5"),
        ({"nodes_featureids": [-1, 0, 0]}, "a column"),
        ({"nodes_values": [0.0]}, "lists of nodes must have one length"),
        ({"nodes_modes": ["NEAR", "LEAF", "LEAF"]}, '"NEAR" is not a mode'),
        ({"target_ids": [0, 1]}, "the target of a vote"),
    ],
)
def test_damaged_trees_are_refused(changes, cause):
    with pytest.raises(gearshift.Error, match=cause):
        run(*stump(**changes))


def chain(depth, roots):
    """Trees that share one path, along which only NaN reaches the end."""
    return ml_model(
        "TreeEnsemble",
        [np.float32([[np.nan], [1]])],
        version=5,
        n_targets=1,
        tree_roots=[0] * roots,
        nodes_modes=numpy_helper.from_array(np.zeros(depth, np.uint8)),
        nodes_splits=numpy_helper.from_array(np.full(depth, 2, np.float32)),
        nodes_featureids=[0] * depth,
        nodes_truenodeids=[0] * depth,
        nodes_trueleafs=[1] * depth,
        nodes_falsenodeids=[*range(1, depth), 1],
        nodes_falseleafs=[0] * (depth - 1) + [1],
        leaf_targetids=[0, 0],
        leaf_weights=numpy_helper.from_array(np.float32([3, 4])),
    )


def test_a_tree_may_be_deeper_than_the_call_stack():
    assert_gives(*chain(200_000, 1), [np.float32([[4], [3]])])


def test_the_total_depth_is_limited():
    with pytest.raises(gearshift.Error, match="depths of the trees add up"):
        run(*chain(5000, 5000))


@each("norm", ["MAX", "L1", "L2"])
@each(
    "x", [np.vstack([X, 0 * X]), X[0], integers(np.int64, 3, 4, low=-9, high=9)]
)
def test_normalizer(norm, x):
    check("Normalizer", [x], norm=norm)


def test_imputer():
    x = np.where(X > 0.5, np.float32(np.nan), X.round())
    for replaced in (np.nan, -1.0):
        for values in ([9.0], numbers(5)):
            check(
                "Imputer",
                [x],
                replaced_value_float=replaced,
                imputed_value_floats=values,
            )
    check(
        "Imputer",
        [np.int64([[1, 2], [2, 0]])],
        replaced_value_int64=2,
        imputed_value_int64s=[8, 9],
    )


def test_scaler_and_feature_vectorizer():
    check("Scaler", [X.astype("d") + 1e6], offset=[1e6] * 5, scale=numbers(5))
    check("FeatureVectorizer", [X, X[:, :2], X], inputdimensions=[5, 4, 3])
    check("FeatureVectorizer", [np.int64([1, 2])], inputdimensions=[2])


@each("version", [2, 4])
@each("keys", ["strings", "int64s", "floats"])
@each("values", ["strings", "int64s", "floats"])
def test_label_encoder(version, keys, values):
    lists = {
        "strings": ["é", "b", "", "b"],
        "int64s": [2**40, -1, 0, -1],
        "floats": [np.nan, 0.5, 0.0, 0.5],
    }
    x = {
        "strings": WORDS,
        "int64s": np.int64([-1, 2**40, 5, 0]),
        "floats": np.float32([0.5, np.nan, 3, -0.0]),
    }[keys]
    check(
        "LabelEncoder",
        [x],
        version=version,
        **{
            f"keys_{keys}": lists[keys],
            f"values_{values}": lists[values][::-1],
        },
    )


@each("x", [WORDS, np.int64([1, 0, 2, 7])], ids=["strings", "integers"])
def test_encoders_that_work_both_ways(x):
    words = ["b", "é", "b"]
    default = {"default_int64": -5} if x is WORDS else {"default_string": "?"}
    check("LabelEncoder", [x], version=1, classes_strings=words, **default)
    check(
        "CategoryMapper",
        [x],
        cats_strings=words,
        cats_int64s=[1, 2, 2],
        **default,
    )


def test_one_hot_encoder():
    check("OneHotEncoder", [WORDS], cats_strings=["é", "b"])
    check("OneHotEncoder", [np.float32([1.5, 4, 9])], cats_int64s=[4, 1])
    check("OneHotEncoder", [np.float32([np.nan, 0])], cats_int64s=[0, 1])
    with pytest.raises(gearshift.Error, match="unknown category"):
        run(*ml_model("OneHotEncoder", [WORDS], cats_strings=["b"], zeros=0))


def saved_copies(model, folder):
    """The model as it loads, and from each kind of file."""
    graph = load(model)
    graph.save(folder / "m.ge")
    graph.optimize().save(folder / "m.getxt")
    graph.save_compiled(folder / "compiled.ge")
    return [graph, *(gearshift.load(path) for path in sorted(folder.iterdir()))]


@each("strings", [False, True])
def test_zip_map_gives_dicts(strings, tmp_path):
    labels = labels_of(5, strings, "classlabels_int64s")
    model, feeds = ml_model("ZipMap", [X], **labels)
    want = run_onnx_runtime(model, feeds)
    for graph in saved_copies(model, tmp_path):
        assert list(graph.compile().run(feeds).values()) == want
        (output,) = graph.outputs
        assert output.key_dtype == ("string" if strings else "int64")


def test_the_keys_of_a_map_are_sorted():
    model, feeds = ml_model("ZipMap", [X[:1, :3]], classlabels_strings=[*"zéa"])
    (ours,), (theirs,) = (f(model, feeds)[0] for f in (run, run_onnx_runtime))
    assert list(ours.items()) == list(theirs.items())


def with_map_input(op, key, value, **attributes):
    model, _ = ml_model(op, [X], **attributes)
    element = helper.make_tensor_type_proto(value, [])
    model.graph.input[0].type.CopyFrom(helper.make_map_type_proto(key, element))
    return model


@each("given", [{"b": 1.5, "nowhere": 2.0, "a": -1.0}, {"c": 1.0}])
def test_dict_vectorizer(given, tmp_path):
    model = with_map_input(
        "DictVectorizer",
        TensorProto.STRING,
        TensorProto.FLOAT,
        string_vocabulary=["a", "b", "c", "a"],
    )
    (want,) = run_onnx_runtime(model, {"x0": given})
    for graph in saved_copies(model, tmp_path):
        got = graph.compile().run({"x0": given})["y0"]
        np.testing.assert_array_equal(got, want, strict=True)
    assert_gives(model, {"x0": {}}, [np.zeros((1, 4), "f")])


@each("form", ["DENSE", "SPARSE"])
@each("to", ["TO_FLOAT", "TO_INT64"])
def test_cast_map(form, to):
    model = with_map_input(
        "CastMap",
        TensorProto.INT64,
        TensorProto.FLOAT,
        map_form=form,
        cast_to=to,
        max_map=5,
    )
    assert_matches_onnx_runtime(model, {"x0": {3: 1.5, 0: -2.5, 9: 4.0}})


def test_trees_survive_being_saved(tmp_path):
    forest = RandomForest(3, "one")
    model, feeds = ml_model(
        "TreeEnsembleClassifier",
        [forest.rows(9)],
        2,
        **labels_of(3, strings=True),
        **forest.attributes("class"),
    )
    labels, scores = run_onnx_runtime(model, feeds)
    for graph in saved_copies(model, tmp_path):
        got = graph.compile().run(feeds)
        assert got["y0"].tolist() == labels.tolist()
        np.testing.assert_allclose(got["y1"], scores, atol=1e-5)
