"""What scikit-learn, XGBoost and LightGBM export, against ONNX Runtime."""

from pathlib import Path
from tempfile import TemporaryDirectory

import gearshift.onnxruntime
import lightgbm
import numpy as np
import onnxmltools
import pandas as pd
import pytest
import skl2onnx
import xgboost
from export_testing import before_and_after_passes, export
from onnx_testing import assert_close, load, run_onnx_runtime
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx.common.data_types import StringTensorType
from sklearn import (
    calibration,
    cluster,
    compose,
    decomposition,
    ensemble,
    feature_extraction,
    feature_selection,
    gaussian_process,
    impute,
    linear_model,
    mixture,
    multiclass,
    naive_bayes,
    neighbors,
    neural_network,
    preprocessing,
    svm,
    tree,
)
from sklearn.pipeline import make_pipeline

from tools.models.trees import to_onnx

pytestmark = pytest.mark.filterwarnings(
    "ignore", "error::gearshift.onnxruntime.FallbackWarning"
)
each = pytest.mark.parametrize

_RANDOM = np.random.default_rng(0)
X = _RANDOM.normal(size=(240, 6)).astype(np.float32)
GAPPY = np.where(_RANDOM.random(X.shape) < 0.1, np.nan, X)
AMOUNT = X[:, 0] * X[:, 1] + X[:, 2]
TWO = (AMOUNT > 0).astype(np.int64)
THREE = np.digitize(AMOUNT, [-0.5, 0.5])
NAMES = np.array(["low", "médium", "high"])[THREE]
_WORDS = [
    "The",
    "cat",
    "sat,",
    "on",
    "a",
    "mat.",
    "dogs",
    "bark",
    "42",
    "times",
]
TEXTS = np.array(
    [" ".join(_RANDOM.choice(_WORDS, 1 + i % 9)) for i in range(len(X))], object
)
TABLE = pd.DataFrame(
    {
        "age": GAPPY[:, 0],
        "fare": X[:, 1],
        "port": NAMES[::-1].astype(object),
        "deck": THREE,
    }
)


def assert_matches(model, feeds):
    """On all the rows, and on one; and so does the model as it is saved."""
    session = gearshift.onnxruntime.InferenceSession(model.SerializeToString())
    for given in (feeds, {name: x[:1] for name, x in feeds.items()}):
        assert_same(session.run(None, given), run_onnx_runtime(model, given))
    wanted = run_onnx_runtime(model, feeds)
    with TemporaryDirectory() as folder:
        for graph in before_and_after_passes(load(model)):
            saved = export(graph, Path(folder))
            assert_same(run_onnx_runtime(saved, feeds), wanted)


def assert_same(outputs, wanted):
    for got, want in zip(outputs, wanted, strict=True):
        if isinstance(want, list):
            assert got == [pytest.approx(row, abs=1e-4) for row in want]
        else:
            assert_close(got, want, 1e-4)


def case(x, y, *steps):
    name = "-".join(type(step).__name__ for step in steps)
    return pytest.param(make_pipeline(*steps), x, y, id=name)


FEW = {"n_estimators": 12, "random_state": 0}


@each(
    ("pipeline", "x", "y"),
    [
        case(
            X,
            NAMES,
            preprocessing.StandardScaler(),
            linear_model.LogisticRegression(),
        ),
        case(
            GAPPY,
            TWO,
            impute.SimpleImputer(),
            linear_model.LogisticRegression(),
        ),
        case(
            X, AMOUNT, preprocessing.PolynomialFeatures(), linear_model.Ridge()
        ),
        case(
            X, TWO, preprocessing.Normalizer(), linear_model.RidgeClassifier()
        ),
        case(
            X,
            THREE,
            preprocessing.MinMaxScaler(),
            linear_model.SGDClassifier("log_loss", random_state=0),
        ),
        case(
            X,
            NAMES,
            decomposition.PCA(4),
            svm.SVC(probability=True, random_state=0),
        ),
        case(X, TWO, svm.SVC(kernel="poly")),
        case(X, THREE, svm.SVC()),
        case(X, AMOUNT, svm.LinearSVR()),
        case(X, AMOUNT, preprocessing.RobustScaler(), svm.SVR()),
        case(X, None, svm.OneClassSVM()),
        case(X, NAMES, tree.DecisionTreeClassifier(random_state=0)),
        case(X, TWO, ensemble.RandomForestClassifier(**FEW)),
        case(
            X,
            NAMES,
            feature_selection.SelectKBest(k=4),
            ensemble.ExtraTreesClassifier(**FEW),
        ),
        case(X, X[:, :2], ensemble.RandomForestRegressor(**FEW)),
        case(X, TWO, ensemble.GradientBoostingClassifier(**FEW)),
        case(X, THREE, ensemble.GradientBoostingClassifier(**FEW)),
        case(X, THREE, ensemble.AdaBoostClassifier(**FEW)),
        case(X, None, ensemble.IsolationForest(**FEW)),
        case(
            X,
            TWO,
            calibration.CalibratedClassifierCV(
                naive_bayes.GaussianNB(), method="isotonic"
            ),
        ),
        case(
            X,
            THREE,
            multiclass.OneVsRestClassifier(linear_model.LogisticRegression()),
        ),
        case(X, THREE, neighbors.KNeighborsClassifier()),
        case(X, THREE, neural_network.MLPClassifier([9], random_state=0)),
        case(X, None, cluster.KMeans(4, random_state=0)),
        case(X, None, mixture.GaussianMixture(3, random_state=0)),
        case(X, AMOUNT, gaussian_process.GaussianProcessRegressor(alpha=1)),
        case(
            X,
            TWO,
            preprocessing.KBinsDiscretizer(encode="onehot-dense"),
            naive_bayes.BernoulliNB(),
        ),
    ],
)
def test_a_pipeline_of_numbers(pipeline, x, y):
    model = skl2onnx.to_onnx(
        pipeline.fit(x, y), x[:1], target_opset={"": 18, "ai.onnx.ml": 3}
    )
    assert_matches(model, {"X": x})


@each(
    "steps",
    [
        (
            feature_extraction.text.CountVectorizer(),
            naive_bayes.MultinomialNB(),
        ),
        (
            feature_extraction.text.TfidfVectorizer(
                ngram_range=(1, 2), stop_words=["on"]
            ),
            linear_model.LogisticRegression(),
        ),
    ],
    ids=["counts", "tf-idf"],
)
def test_a_pipeline_of_texts(steps):
    pipeline = make_pipeline(*steps).fit(TEXTS, NAMES)
    model = skl2onnx.to_onnx(
        pipeline,
        initial_types=[("X", StringTensorType([None, 1]))],
        options={type(steps[0]): {"locale": "C.UTF-8"}},
    )
    assert_matches(model, {"X": TEXTS[:, None]})


def test_a_pipeline_of_columns():
    columns = compose.make_column_transformer(
        (
            make_pipeline(
                impute.SimpleImputer(), preprocessing.StandardScaler()
            ),
            ["age", "fare"],
        ),
        (
            preprocessing.OneHotEncoder(handle_unknown="ignore"),
            ["port", "deck"],
        ),
        (preprocessing.OrdinalEncoder(), ["port"]),
    )
    pipeline = make_pipeline(columns, ensemble.RandomForestClassifier(**FEW))
    model = skl2onnx.to_onnx(pipeline.fit(TABLE, TWO), TABLE[:1])
    assert_matches(model, {name: TABLE[[name]].to_numpy() for name in TABLE})


@each(
    ("library", "kind"),
    [("xgboost", xgboost.XGBClassifier), ("lightgbm", lightgbm.LGBMClassifier)],
)
@each("y", [TWO, THREE], ids=["two", "three"])
def test_a_boosted_classifier(library, kind, y):
    model = to_onnx(library, kind(**FEW).fit(GAPPY, y), X.shape[1])
    assert_matches(model, {"x": GAPPY})


@each(
    ("library", "estimator"),
    [
        ("xgboost", xgboost.XGBRegressor(**FEW)),
        ("xgboost", xgboost.XGBRegressor(objective="count:poisson", **FEW)),
        ("lightgbm", lightgbm.LGBMRegressor(**FEW)),
    ],
)
def test_a_boosted_regressor(library, estimator):
    model = to_onnx(library, estimator.fit(GAPPY, np.abs(AMOUNT)), X.shape[1])
    assert_matches(model, {"x": GAPPY})


def test_lightgbm_with_categories_and_dicts():
    x = np.column_stack([X, _RANDOM.integers(0, 3, len(X)) + 3 * THREE]).astype(
        "f"
    )
    estimator = lightgbm.LGBMClassifier(min_data_per_group=5, **FEW)
    estimator.fit(x, NAMES, categorical_feature=[6])
    model = onnxmltools.convert_lightgbm(
        estimator, initial_types=[("x", FloatTensorType([None, 7]))]
    )
    assert_matches(model, {"x": x})
