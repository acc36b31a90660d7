"""An ordinary use of each package. Nothing here knows about Gearshift.

Each function takes the files that it needs, loads its package, and returns the
call to repeat. That gives arrays of numbers or strings.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tools.models.inputs import Array
from tools.paths import ROOT

Use = Callable[[], list[Array]]

_RATE = 16000
_SENTENCES = (
    "The night train leaves from platform four at ten to nine.",
    "Bring a warm coat, as the carriages are never heated before midnight.",
    "Tea costs 2 pounds.",
)


def _vowels() -> Array:
    """Half a minute of sung vowels and pauses, which pass for a voice."""
    random = np.random.default_rng(0)
    formants = np.array([(730, 1090), (270, 2290), (570, 840), (530, 1840)])
    time = np.arange(_RATE // 5) / _RATE
    parts = []
    for i in range(150):
        pitch = random.uniform(100, 160)
        phase = 2 * np.pi * pitch * (time + random.uniform(-0.6, 0.6) * time**2)
        orders = np.arange(1, 30)[:, None]
        distances = pitch * orders - formants[random.integers(len(formants))]
        gains = (1 / (1 + (distances / 90) ** 2)).sum(axis=1, keepdims=True)
        vowel = (gains * np.sin(orders * phase)).sum(axis=0)
        is_pause = i % 15 >= 10 or i % 30 < 8
        parts.append(
            0.1 * vowel * np.hanning(len(time)) ** 0.5 * (not is_pause)
        )
    sound = np.concatenate(parts)
    return np.array(sound + random.normal(0, 1e-3, len(sound)), np.float32)


def _bounds(segments: list[dict[str, int]]) -> Array:
    return np.array([(each["start"], each["end"]) for each in segments])


def magika() -> Use:
    from magika import Magika

    identifier = Magika()
    patterns = ("docs/*.md", "docs/*/*.svg", "base/*.cc", "tools/*.*")
    paths = sorted(path for each in patterns for path in ROOT.glob(each))

    def use() -> list[Array]:
        found = identifier.identify_paths(paths)
        return [
            np.array([str(each.output.label) for each in found]),
            np.array([each.score for each in found]),
        ]

    return use


def faster_whisper() -> Use:
    from faster_whisper import vad

    sound = _vowels()
    return lambda: [
        _bounds(vad.get_speech_timestamps(sound, min_silence_duration_ms=500)),
        vad.get_vad_model()(sound[: 512 * 900].copy()),
    ]


def silero_vad() -> Use:
    import silero_vad
    import torch

    model = silero_vad.load_silero_vad(onnx=True)
    sound = torch.from_numpy(_vowels())
    return lambda: [
        _bounds(silero_vad.get_speech_timestamps(sound, model)),
        model.audio_forward(sound, _RATE).numpy(),
    ]


def rapidocr() -> Use:
    import rapidocr
    from PIL import Image, ImageDraw

    page = Image.new("RGB", (1000, 640), "white")
    for line, text in enumerate(_SENTENCES * 3):
        place = (30, 40 + 62 * line)
        ImageDraw.Draw(page).text(place, text, "black", font_size=25)
    # With a path for each model, it downloads nothing.
    models = Path(rapidocr.__file__).parent / "models"
    reader = rapidocr.RapidOCR(
        params={
            f"{part}.model_path": str(next(models.glob(f"*{part.lower()}*")))
            for part in ("Det", "Cls", "Rec")
        }
    )

    def use() -> list[Array]:
        found = reader(page)
        return [np.array(found.txts), found.boxes, np.array(found.scores)]

    return use


def fastembed(model: Path, *_: Path) -> Use:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name = "Xenova/all-MiniLM-L6-v2"
    TextEmbedding.add_custom_model(
        name, PoolingType.MEAN, True, ModelSource(hf=name), dim=384
    )
    embedder = TextEmbedding(name, specific_model_path=str(model.parents[1]))
    texts = [" ".join(_SENTENCES[: 1 + i % 3] * (1 + i % 4)) for i in range(32)]
    return lambda: [np.array(list(embedder.embed(texts, batch_size=8)))]


def piper(model: Path, _: Path) -> Use:
    from piper import PiperVoice, SynthesisConfig

    voice = PiperVoice.load(model)
    no_noise = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    return lambda: [
        chunk.audio_float_array
        for chunk in voice.synthesize(" ".join(_SENTENCES), no_noise)
    ]


def kokoro_onnx(model: Path) -> Use:
    """Gives only lengths, because rounding noise decides the samples.

    `./dev models kokoro` compares those, past the point where it does.
    """
    from kokoro_onnx import Kokoro

    style = np.random.default_rng(0).normal(0, 0.1, (1, 1, 256))
    with tempfile.NamedTemporaryFile(suffix=".npz") as voices:
        np.savez(voices.name, seeded=style.repeat(510, 0).astype(np.float32))
        speaker = Kokoro(str(model), voices.name)

    return lambda: [
        np.array(speaker.create(text, "seeded", trim=False)[0].shape)
        for text in (_SENTENCES[0], _SENTENCES[2])
    ]
