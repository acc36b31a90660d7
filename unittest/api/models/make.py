"""Writes the small models in this folder, for tests in C++.

Run it with unittest/python on PYTHONPATH.
"""

from pathlib import Path

import ascend_files
import numpy as np
from paddle_files import Legacy, Pir

FOLDER = Path(__file__).parent

legacy = Legacy()
legacy.op("scale", {"X": legacy.feed("x", [2])}, {"Out": "y"}, scale=2.0)
legacy.fetch("y")
(FOLDER / "paddle.pdmodel").write_bytes(bytes(legacy))

pir = Pir()
pir.fetch(pir.op("1.relu", pir.data("x", [2])))
(FOLDER / "paddle.json").write_bytes(bytes(pir))

graph = ascend_files.Graph()
x = graph.data("x", ascend_files.desc([2]))
graph.returns(graph.op("Add", x, graph.const(np.ones(2, np.float32))))
(FOLDER / "ascend.air").write_bytes(ascend_files.air(graph))
text = ascend_files.to_text(ascend_files.model(graph))
(FOLDER / "ascend.txt").write_text(text)
