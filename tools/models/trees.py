"""Ensembles of trees, as scikit-learn, XGBoost and LightGBM export them."""

import importlib
from pathlib import Path
from typing import Any

import numpy as np

from tools.models.inputs import Input, normal
from tools.models.model import Model, Trained

_FEATURES = 30
_SAMPLES = 10_000
_OPSET = 15  # The newest that all three converters write.


def _model(name: str, source: Trained) -> Model:
    inputs = (Input("x", ("rows", _FEATURES), normal),)
    return Model(name, source, inputs, ({"rows": 1}, {"rows": 10_000}))


MODELS = (
    _model("random-forest", Trained("sklearn", "RandomForestClassifier", 3)),
    _model(
        "gradient-boosting",
        Trained("sklearn", "GradientBoostingRegressor", 0, {"max_features": 6}),
    ),
    _model(
        "xgboost",
        Trained("xgboost", "XGBClassifier", 2, {"n_estimators": 300}),
    ),
    _model(
        "lightgbm",
        Trained("lightgbm", "LGBMClassifier", 5, {"verbose": -1}),
    ),
    _model(
        "lightgbm-regressor",
        Trained(
            "lightgbm",
            "LGBMRegressor",
            0,
            {"n_estimators": 500, "num_leaves": 127, "verbose": -1},
        ),
    ),
)


def to_onnx(library: str, estimator: Any, features: int) -> Any:
    """The model of a fitted estimator, with probabilities as a matrix."""
    import onnxmltools
    import skl2onnx
    from onnxmltools.convert.common.data_types import FloatTensorType

    if library == "sklearn":
        options = {"zipmap": False} if hasattr(estimator, "classes_") else None
        row = skl2onnx.common.data_types.FloatTensorType([None, features])
        return skl2onnx.convert_sklearn(
            estimator, "trees", [("x", row)], "", _OPSET, options=options
        )
    inputs = [("x", FloatTensorType([None, features]))]
    if library == "xgboost":
        return onnxmltools.convert_xgboost(
            estimator, initial_types=inputs, target_opset=_OPSET
        )
    return onnxmltools.convert_lightgbm(
        estimator, initial_types=inputs, target_opset=_OPSET, zipmap=False
    )


def train(source: Trained, output: Path) -> None:
    random = np.random.default_rng(0)
    x = normal(random, (_SAMPLES, _FEATURES))
    y = np.sin(x @ random.normal(0, 0.4, (_FEATURES, 4))).sum(axis=1)
    y += x[:, 0] * x[:, 1] + random.normal(0, 0.3, _SAMPLES)
    if source.classes:
        y = y.argsort().argsort() * source.classes // _SAMPLES
    module = source.library.replace("sklearn", "sklearn.ensemble")
    make = getattr(importlib.import_module(module), source.estimator)
    estimator = make(random_state=0, **source.settings).fit(x, y)
    model = to_onnx(source.library, estimator, _FEATURES)
    output.write_bytes(model.SerializeToString())
