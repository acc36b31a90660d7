"""How much `weights="int8"` changes MiniLM's embeddings of real sentences."""

from typing import Any

import gearshift
import numpy as np
from tokenizers import Tokenizer

from bench.decoders import text
from bench.decoders.results import Cosines
from tools.models import catalogue
from tools.models.fetch import fetch, hub_file
from tools.models.inputs import Array
from tools.models.model import HubFile


def minilm_cosines(count: int = 200) -> Cosines:
    model = catalogue.find("minilm")
    assert isinstance(model.source, HubFile)
    path = hub_file(model.source.repository, "tokenizer.json")
    tokenizer = Tokenizer.from_file(str(path)).compile()
    graph = gearshift.load(fetch(model))
    exact, rough = graph.compile(), graph.compile(weights="int8")
    cosines = []
    for sentence in text.sentences(count):
        ids = np.array([tokenizer.encode(sentence, padding=None).ids], np.int64)
        cosines.append(float(_embed(exact, ids) @ _embed(rough, ids)))
    return Cosines(len(cosines), float(np.mean(cosines)), min(cosines))


def _embed(model: Any, ids: Array) -> Array:
    """The mean over the tokens, at a length of 1, as the model is used."""
    feeds = {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }
    mean = model.run(feeds)["last_hidden_state"][0].mean(axis=0)
    embedding: Array = mean / np.linalg.norm(mean)
    return embedding
