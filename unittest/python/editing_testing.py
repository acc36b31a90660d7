"""Small graphs written in the text form, for the tests of the toolkit."""

import gearshift
import numpy as np
import pytest


def graph_of(text):
    return gearshift.load(text.encode())


def ops(graph):
    return " ".join(node.op for node in graph.nodes)


def answer(graph, **inputs):
    """The only output, or the list of them. Lists are taken as float32."""
    outputs = list(graph.compile(threads=1).run(inputs).values())
    return outputs[0] if len(outputs) == 1 else outputs


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def refused(pattern):
    return pytest.raises(gearshift.Error, match=pattern)
