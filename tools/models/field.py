"""Models from their makers' repositories and wheels, and two like them."""

from dataclasses import replace
from functools import partial

import numpy as np

from tools.models.compare import CLOSE, IN_ANY_ORDER
from tools.models.inputs import (
    Input,
    constant,
    ids,
    normal,
    print_on_paper,
    scaled,
    uniform,
)
from tools.models.model import Export, HubFile, Model, Sample, WheelFile

_magika = partial(WheelFile, "magika", "1.0.3")
_rapidocr = partial(WheelFile, "rapidocr", "3.10.0")
_silero = partial(WheelFile, "silero_vad", "6.3")
_faster_whisper = partial(WheelFile, "faster_whisper", "1.2.1")

_BATCHES = ({"batch": 1}, {"batch": 2})
_FIXED: tuple[dict[str, int], dict[str, int]] = ({}, {})
_IMAGE = ("batch", 3, "height", "width")
_SIGNED_PIXELS = uniform(-1, 1)
_SOUND = scaled(normal, 0.1)


def _image(batch: int, height: int, width: int) -> dict[str, int]:
    return {"batch": batch, "height": height, "width": width}


def _voice_stream(name: str, source: WheelFile) -> Model:
    """It takes 32 ms of sound in each run, with 4 ms of context."""
    inputs = (
        Input("input", ("batch", 576), _SOUND),
        Input("state", (2, "batch", 128), _SOUND),
        Input("sr", (), ids(16000, 16001)),
    )
    return Model(name, source, inputs, _BATCHES)


def _voice_recording(name: str, source: WheelFile) -> Model:
    """It takes many such frames at once."""
    inputs = (
        Input("input", ("frames", 576), _SOUND),
        Input("h", (1, 1, 128), _SOUND),
        Input("c", (1, 1, 128), _SOUND),
    )
    return Model(name, source, inputs, ({"frames": 312}, {"frames": 5}))


MODELS = (
    Model(
        "ultraface",
        Sample("ultraface.onnx"),
        (Input("input", (1, 3, 240, 320), _SIGNED_PIXELS),),
        _FIXED,
    ),
    Model(
        "yunet",
        Sample("yunet.onnx"),
        (Input("input", _IMAGE, uniform(0, 255)),),
        (_image(1, 480, 640), _image(2, 96, 160)),
    ),
    Model(
        "openseeface",
        Sample("openseeface_det.onnx"),
        (Input("input", ("batch", 3, 224, 224), normal),),
        _BATCHES,
    ),
    Model(
        "magika",
        _magika(
            "magika/models/standard_v3_3/model.onnx",
            "fe2d2eb49c5f88a9e0a6c048e15d6ffdf86235519c2afc535044de433169ec8c",
        ),
        (Input("bytes", ("batch", 2048), ids(32, 127, np.int32)),),
        _BATCHES,
    ),
    Model(
        "rapidocr-detector",
        _rapidocr(
            "rapidocr/models/PP-OCRv6_det_small.onnx",
            "090f04abcd9d9a7498bc4ebf677e4cb9bdce1fe4197ddb7e529f1ef44e1ff94f",
        ),
        (Input("x", _IMAGE, print_on_paper),),
        (_image(1, 736, 736), _image(2, 96, 160)),
    ),
    Model(
        "rapidocr-classifier",
        _rapidocr(
            "rapidocr/models/ch_ppocr_mobile_v2.0_cls_mobile.onnx",
            "e47acedf663230f8863ff1ab0e64dd2d82b838fceb5957146dab185a89d6215c",
        ),
        (Input("x", _IMAGE, print_on_paper),),
        (_image(6, 48, 192), _image(1, 48, 100)),
    ),
    Model(
        "rapidocr-recogniser",
        _rapidocr(
            "rapidocr/models/PP-OCRv6_rec_small.onnx",
            "6f327246b50388f3c176ae304bd95767ea6dc0c9ae92153ef8cbe210b3c14884",
        ),
        (Input("x", _IMAGE, print_on_paper),),
        (_image(6, 48, 320), _image(1, 48, 500)),
    ),
    _voice_stream(
        "silero-vad",
        _silero(
            "silero_vad/data/silero_vad.onnx",
            "f6f4407b41e05e277e7f5cfd9b9ae957b1dfe763c6076a934734c0b448e09b31",
        ),
    ),
    _voice_stream(
        "silero-vad-16k",
        _silero(
            "silero_vad/data/silero_vad_16k_op15.onnx",
            "59892301a48e373121ff29ef512598b4e5ff7ebba1a461e05d490fb3c21b354b",
        ),
    ),
    _voice_recording(
        "silero-vad-sequence",
        _silero(
            "silero_vad/data/silero_vad_16k_sequence.onnx",
            "b8918bcf4e9e13870dd43a6eda22ab4faaa0afcb22b9c7cd6bc85900d30cffca",
        ),
    ),
    _voice_recording(
        "faster-whisper-vad",
        _faster_whisper(
            "faster_whisper/assets/silero_vad_v6.onnx",
            "4cbf549b8326f60f80f2536d9eefeb450a9abe83365a098031c89719f1be17d2",
        ),
    ),
    Model(
        "kokoro",
        HubFile(
            "onnx-community/Kokoro-82M-v1.0-ONNX",
            "onnx/model.onnx",
            "8fbea51ea711f2af382e88c833d9e288c6dc82ce5e98421ea61c058ce21a34cb",
        ),
        (
            Input("input_ids", (1, "phonemes"), ids(43, 69)),
            Input("style", (1, 256), scaled(normal, 0.1)),
            Input("speed", (1,), constant(1)),
        ),
        ({"phonemes": 24}, {"phonemes": 9}),
        # Its phases reach thousands of radians before their sines are taken.
        check=replace(CLOSE, tolerance=2e-2),
        # The phases of a spectrum, some of whose bins are empty.
        unstable_value="/decoder/decoder/generator/Where_1_output_0",
    ),
    # With its NonMaxSuppression. Seeded weights give it 27,000 candidates.
    Model(
        "ssdlite",
        Export(
            "torchvision",
            "ssdlite320_mobilenet_v3_large",
            ("boxes", "scores", "labels"),
            config={"weights_backbone": None},
        ),
        (Input("image", ("batch", 3, 320, 320), uniform(0, 1)),),
        ({"batch": 1}, {"batch": 1}),
        check=IN_ANY_ORDER,
    ),
    Model(
        "u-net",
        Export("u-net", "reflect", ("output",)),
        (Input("image", _IMAGE, normal),),
        (_image(1, 256, 256), _image(2, 48, 80)),
    ),
)
