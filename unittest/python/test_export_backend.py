"""ONNX's own test models, saved as ONNX before and after the passes.

ONNX Runtime runs each file, if it gives the expected answer on the original.
Where it does not, mostly for want of a data type, Gearshift loads the file and
runs it. With `-s`, the test prints how many went each way.
"""

from collections import Counter
from pathlib import Path

import gearshift
import onnx
import pytest
from export_testing import ONNX_RUNTIME_ERRORS, before_and_after_passes, export
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests
from onnx_testing import load, onnx_runtime_session
from test_onnx_backend import DEVIATIONS, NOISY, RANDOM, REFUSALS, Runner

KINDS = ("node", "simple", "pytorch-converted", "pytorch-operator")
# It expects 0 where normalised coordinates leave a rounding error of 2e-7.
RESAMPLED = ("test_basic_deform_conv_with_padding",)
TESTS = [
    test
    for kind in KINDS
    for test in load_model_tests(kind=kind)
    if test.name not in REFUSALS and test.name not in DEVIATIONS
]


def read_value(path, declared):
    match declared.type.WhichOneof("value"):
        case "sequence_type":
            proto, convert = onnx.SequenceProto(), numpy_helper.to_list
        case "optional_type":
            proto, convert = onnx.OptionalProto(), numpy_helper.to_optional
        case _:
            proto, convert = onnx.TensorProto(), numpy_helper.to_array
    proto.ParseFromString(path.read_bytes())
    return convert(proto)


class Case:
    def __init__(self, test):
        folder = Path(test.model_dir)
        self.model = onnx.load(folder / "model.onnx")
        graph, data = self.model.graph, folder / "test_data_set_0"
        fixed = {tensor.name for tensor in graph.initializer}
        inputs = [value for value in graph.input if value.name not in fixed]
        self.feeds = {
            value.name: read_value(data / f"input_{i}.pb", value)
            for i, value in enumerate(inputs)
        }
        self.expected = [
            read_value(data / f"output_{i}.pb", value)
            for i, value in enumerate(graph.output)
        ]
        self.rtol = test.rtol
        self.atol = 1e-6 if test.name in NOISY + RESAMPLED else test.atol
        if test.name in RANDOM:
            self.atol = 1e30

    def check(self, outputs):
        Runner.assert_similar_outputs(
            self.expected, list(outputs), self.rtol, self.atol
        )

    def check_onnx_runtime(self, model):
        self.check(onnx_runtime_session(model).run(None, self.feeds))

    def check_gearshift(self, model):
        self.check(load(model).compile(threads=1).run(self.feeds).values())

    def suits_onnx_runtime(self):
        try:
            self.check_onnx_runtime(self.model)
        except (AssertionError, *ONNX_RUNTIME_ERRORS):
            return False
        return True


@pytest.fixture(scope="module")
def judges():
    counts = Counter()
    yield counts
    print(f"\n{dict(sorted(counts.items()))}")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("exported")


@pytest.mark.parametrize("test", TESTS, ids=lambda test: test.name)
def test_gives_the_expected_answer(test, judges, folder):
    case = Case(test)
    suits = case.suits_onnx_runtime()
    graph = gearshift.load(Path(test.model_dir) / "model.onnx")
    for edition in before_and_after_passes(graph):
        model = export(edition, folder)
        case.check_gearshift(model)
        if suits:
            case.check_onnx_runtime(model)
    judges[test.kind, "ONNX Runtime" if suits else "Gearshift alone"] += 1
