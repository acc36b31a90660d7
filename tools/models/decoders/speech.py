"""Makes speech for Whisper to hear, with the catalogue's Piper voice.

On noise Whisper ends at once, and its answer would then check very little.
"""

# Phonetic letters look like others.
# ruff: noqa: RUF001

import json

import numpy as np
import onnxruntime
import torch
import transformers

from tools.models.catalogue import find
from tools.models.fetch import fetch, hub_file
from tools.models.model import HubFile

# Aesop's fable of the north wind and the sun, in phonetic letters.
_PHONEMES = (
    "ðə nˈɔːɹθ wˈɪnd ænd ðə sˈʌn wɜː dɪspjˈuːɾɪŋ wˌɪtʃ wʌzðə stɹˈɔŋɡɚ, wɛn ɐ "
    "tɹˈævəlɚ kˈeɪm ɐlˈɔŋ ɹˈæpt ɪn ɐ wˈɔːɹm klˈoʊk. ðeɪ ɐɡɹˈiːd ðætðə wˈʌn "
    "hˌuː fˈɜːst səksˈiːdᵻd ɪn mˌeɪkɪŋ ðə tɹˈævəlɚ tˈeɪk hɪz klˈoʊk ˈɔf ʃˌʊd "
    "biː kənsˈɪdɚd stɹˈɔŋɡɚ ðɐn ðɪ ˈʌðɚ. ðˈɛn ðə nˈɔːɹθ wˈɪnd blˈuː æz hˈɑːɹd "
    "æz hiː kˈʊd, bˌʌt ðə mˈoːɹ hiː blˈuː, ðə mˈoːɹ klˈoʊsli dˈɪd ðə tɹˈævəlɚ "
    "fˈoʊld hɪz klˈoʊk ɚɹˈaʊnd hˌɪm."
)
_WHISPER_RATE = 16000


def spoken_features() -> torch.Tensor:
    """The log-mel spectrogram of some twenty seconds of English."""
    voice = find("piper-ljspeech")
    assert isinstance(voice.source, HubFile)
    path = hub_file(voice.source.repository, f"{voice.source.filename}.json")
    config = json.loads(path.read_text(encoding="utf-8"))
    letters = f"^_{'_'.join(_PHONEMES)}_$"
    ids = [config["phoneme_id_map"][letter][0] for letter in letters]
    feeds = {
        "input": np.array([ids]),
        "input_lengths": np.array([len(ids)]),
        # No noise, and the usual pace.
        "scales": np.array([0, 1, 0], np.float32),
    }
    sound = onnxruntime.InferenceSession(fetch(voice)).run(None, feeds)[0]
    stride = config["audio"]["sample_rate"] / _WHISPER_RATE
    times = np.arange(0, sound.size, stride)
    sound = np.interp(times, np.arange(sound.size), sound.ravel())
    return transformers.WhisperFeatureExtractor()(
        sound, sampling_rate=_WHISPER_RATE, return_tensors="pt"
    ).input_features
