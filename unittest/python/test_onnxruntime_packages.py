"""Packages that call ONNX Runtime give the same results under the launcher."""

import pytest
from prerequisites import skip_if_unreachable

from bench.packages.trial import TESTED


@pytest.mark.parametrize("package", TESTED, ids=lambda each: each.name)
def test_a_package_runs_unchanged(package):
    with skip_if_unreachable():
        theirs = package.run(launched=False)
    ours = package.run(launched=True)
    assert (ours.engine, theirs.engine) == (
        "gearshift.onnxruntime",
        "onnxruntime",
    )
    assert ours.seconds[0] > 0
    # The inputs are telling: several kinds of file, or stretches of speech.
    assert len(set(theirs.results[0].ravel())) >= 4
    assert ours.distance(theirs) <= package.tolerance
