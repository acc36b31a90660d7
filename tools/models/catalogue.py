"""The models that the tests, ./dev bench and ./dev models know by name."""

from dataclasses import replace

from tools.models import field, trees
from tools.models.compare import HALF_NETWORK
from tools.models.inputs import Input, constant, ids, normal, padding_mask
from tools.models.model import (
    Calibrated,
    Conversion,
    Dynamic,
    Export,
    Float16,
    FourBit,
    HubFile,
    Model,
)
from tools.process import DevError

_LOGITS = ("logits",)
_HIDDEN = ("last_hidden_state",)
_BATCHES = ({"batch": 1}, {"batch": 2})
_SENTENCES = ({"batch": 1, "tokens": 128}, {"batch": 3, "tokens": 21})

_TOKENS = Input("input_ids", ("batch", "tokens"), ids(5, 1000))
_MASK = Input("attention_mask", ("batch", "tokens"), padding_mask)
_SEGMENTS = Input("token_type_ids", ("batch", "tokens"), ids(0, 2))
_PIXELS = Input("pixel_values", ("batch", 3, "height", "width"), normal)

_MINILM = "Xenova/all-MiniLM-L6-v2"
_WHISPER = "openai/whisper-tiny"


def _image(side: int, name: str = "image") -> tuple[Input]:
    return (Input(name, ("batch", 3, side, side), normal),)


def _classifier(name: str, builder: str, side: int = 224) -> Model:
    source = Export("torchvision", builder, _LOGITS)
    return Model(name, source, _image(side), _BATCHES)


def _tiny_encoder(model_type: str, **config: object) -> Model:
    tiny = {
        "vocab_size": 1000,
        "hidden_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "intermediate_size": 128,
    }
    source = Export(
        "transformers-seeded", model_type, _HIDDEN, config=tiny | config
    )
    return Model(f"tiny-{model_type}", source, (_TOKENS, _MASK), _SENTENCES)


# The benchmark suite. ResNet-50 and MiniLM have trained weights.
SUITE = (
    _classifier("resnet18", "resnet18"),
    Model(
        "resnet50",
        Export("timm", "timm/resnet50.a1_in1k", _LOGITS),
        _image(224),
        _BATCHES,
    ),
    _classifier("mobilenet-v2", "mobilenet_v2"),
    _classifier("efficientnet-b0", "efficientnet_b0"),
    _classifier("convnext-tiny", "convnext_tiny"),
    _classifier("vit-b16", "vit_b_16"),
    Model(
        "minilm",
        HubFile(
            _MINILM,
            "onnx/model.onnx",
            "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
        ),
        (_TOKENS, _MASK, _SEGMENTS),
        _SENTENCES,
    ),
    Model(
        "bert-base",
        Export("transformers-seeded", "bert", (*_HIDDEN, "pooler_output")),
        (_TOKENS, _MASK, _SEGMENTS),
        _SENTENCES,
    ),
)

# Published models with their trained weights.
PUBLISHED = (
    Model(
        "vit-base",
        Export(
            "transformers",
            "google/vit-base-patch16-224",
            _LOGITS,
            exporter="dynamo",
            auto_class="AutoModelForImageClassification",
        ),
        _image(224, "pixel_values"),
        _BATCHES,
    ),
    Model(
        "dinov2-small",
        Export("transformers", "facebook/dinov2-small", _HIDDEN),
        (_PIXELS,),
        (
            {"batch": 1, "height": 224, "width": 224},
            {"batch": 2, "height": 126, "width": 168},
        ),
    ),
    Model(
        "detr-resnet50",
        Export(
            "transformers",
            "facebook/detr-resnet-50",
            ("logits", "pred_boxes"),
            auto_class="AutoModelForObjectDetection",
        ),
        (_PIXELS,),
        (
            {"batch": 1, "height": 480, "width": 640},
            {"batch": 2, "height": 200, "width": 264},
        ),
    ),
    Model(
        "distilbert",
        Export(
            "transformers",
            "distilbert/distilbert-base-uncased",
            _HIDDEN,
            exporter="dynamo",
        ),
        (_TOKENS, _MASK),
        _SENTENCES,
    ),
    Model(
        "t5-small",
        Export(
            "transformers",
            "google-t5/t5-small",
            _LOGITS,
            auto_class="AutoModelForSeq2SeqLM",
        ),
        (
            _TOKENS,
            _MASK,
            Input("decoder_input_ids", ("batch", "answer"), ids(5, 1000)),
        ),
        (
            {"batch": 1, "tokens": 128, "answer": 32},
            {"batch": 3, "tokens": 21, "answer": 7},
        ),
    ),
    Model(
        "whisper-tiny-encoder",
        Export("transformers", _WHISPER, _HIDDEN, submodule="encoder"),
        (Input("input_features", ("batch", 80, 3000), normal),),
        _BATCHES,
    ),
    Model(
        "whisper-tiny-decoder",
        Export(
            "transformers",
            _WHISPER,
            _HIDDEN,
            exporter="dynamo",
            submodule="decoder",
        ),
        (_TOKENS, Input("encoder_hidden_states", ("batch", 1500, 384), normal)),
        ({"batch": 1, "tokens": 32}, {"batch": 2, "tokens": 7}),
    ),
    Model(
        "wav2vec2-base",
        Export(
            "transformers",
            "facebook/wav2vec2-base-960h",
            _LOGITS,
            auto_class="AutoModelForCTC",
        ),
        (Input("input_values", ("batch", "samples"), normal),),
        ({"batch": 1, "samples": 32000}, {"batch": 2, "samples": 9000}),
    ),
    Model(
        "piper-ljspeech",
        HubFile(
            "rhasspy/piper-voices",
            "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
            "6f52a751e2349abe7a76735eb09dc1875298c77ea2342ffd2fef79ff81b87f22",
        ),
        (
            Input("input", ("batch", "phonemes"), ids(14, 60)),
            Input("input_lengths", ("batch",), ids(24, 33)),
            # Noise of the sound, tempo, noise of the durations.
            Input("scales", (3,), constant(0, 1, 0)),
        ),
        ({"batch": 1, "phonemes": 32}, {"batch": 2, "phonemes": 45}),
    ),
    Model(
        "minilm-int8",
        HubFile(
            _MINILM,
            "onnx/model_quantized.onnx",
            "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
        ),
        (_TOKENS, _MASK, _SEGMENTS),
        _SENTENCES,
        original="minilm",
    ),
)

# Further architectures at their real sizes, with seeded weights.
OTHERS = (
    _classifier("densenet121", "densenet121"),
    _classifier("mobilenet-v3", "mobilenet_v3_large"),
    _classifier("regnet-y-1.6gf", "regnet_y_1_6gf"),
    _classifier("resnext50", "resnext50_32x4d"),
    _classifier("swin-t", "swin_t"),
    _classifier("vgg16", "vgg16"),
)

_GPT2_CACHE = [f"{i}.{part}" for i in range(12) for part in ("key", "value")]

# One step of generation, with the inputs and outputs that the hub's decoders
# have. "total" is "past" + "tokens".
_GPT2 = Model(
    "gpt2",
    Export(
        "transformers",
        "openai-community/gpt2",
        ("logits", *(f"present.{name}" for name in _GPT2_CACHE)),
        auto_class="AutoModelForCausalLM",
        config={"use_cache": True},
    ),
    (
        _TOKENS,
        Input("attention_mask", ("batch", "total"), padding_mask),
        Input("position_ids", ("batch", "tokens"), ids(0, 1000)),
        *(
            Input(f"past_key_values.{name}", ("batch", 12, "past", 64), normal)
            for name in _GPT2_CACHE
        ),
    ),
    (
        {"batch": 1, "tokens": 1, "past": 63, "total": 64},
        {"batch": 2, "tokens": 5, "past": 9, "total": 14},
    ),
)

# The smallest member of each family of torchvision classifiers, and the common
# transformers encoders at a tiny size. All weights are seeded.
FAMILIES = (
    *(
        _classifier(f"torchvision-{builder}", builder, side)
        for builder, side in {
            "alexnet": 224,
            "convnext_tiny": 64,
            "densenet121": 64,
            "efficientnet_b0": 64,
            "efficientnet_v2_s": 64,
            "googlenet": 64,
            "inception_v3": 139,
            "maxvit_t": 224,
            "mnasnet0_5": 64,
            "mobilenet_v2": 64,
            "mobilenet_v3_small": 64,
            "regnet_x_400mf": 64,
            "regnet_y_400mf": 64,
            "resnet18": 64,
            "resnext50_32x4d": 64,
            "shufflenet_v2_x0_5": 64,
            "squeezenet1_1": 64,
            "swin_t": 64,
            "swin_v2_t": 64,
            "vgg11": 224,
            "vit_b_32": 224,
            "wide_resnet50_2": 64,
        }.items()
    ),
    _tiny_encoder("albert", embedding_size=32),
    _tiny_encoder("bert"),
    _tiny_encoder("deberta", relative_attention=True, pos_att_type="c2p|p2c"),
    _tiny_encoder(
        "deberta-v2",
        relative_attention=True,
        pos_att_type="c2p|p2c",
        position_buckets=32,
    ),
    _tiny_encoder("distilbert", hidden_dim=128),
    _tiny_encoder("electra", embedding_size=32),
    _tiny_encoder("mobilebert", embedding_size=32, intra_bottleneck_size=32),
    _tiny_encoder("modernbert", pad_token_id=0, local_attention=16),
    _tiny_encoder("mpnet"),
    _tiny_encoder("roberta"),
    _tiny_encoder("xlm-roberta"),
)

_SOURCED = (
    *SUITE,
    *PUBLISHED,
    *OTHERS,
    *field.MODELS,
    *trees.MODELS,
    _GPT2,
    *FAMILIES,
)


def _converted(original: str, suffix: str, conversion: Conversion) -> Model:
    (model,) = (each for each in _SOURCED if each.name == original)
    return replace(
        model,
        name=f"{original}-{suffix}",
        source=conversion,
        original=original,
        check=HALF_NETWORK if conversion == Float16() else model.check,
    )


_PER_TENSOR = Calibrated(per_channel=False)
_OPERATORS = Calibrated("QOperator")

# What ONNX Runtime's quantisers and its float16 converter make of those above.
CONVERTED = (
    _converted("resnet50", "int8", Calibrated()),
    _converted("resnet18", "qdq-s8-tensor", Calibrated("QDQ", "QInt8", False)),
    _converted("resnet18", "qoperator", _OPERATORS),
    _converted("resnet18", "dynamic", Dynamic("QUInt8")),
    _converted("resnet18", "fp16", Float16()),
    _converted("mobilenet-v2", "qdq", Calibrated()),
    _converted("mobilenet-v2", "qdq-s8", Calibrated(activations="QInt8")),
    _converted("mobilenet-v2", "qoperator", _OPERATORS),
    _converted("mobilenet-v2", "fp16", Float16()),
    _converted("mobilenet-v3", "qdq-tensor", _PER_TENSOR),
    _converted("efficientnet-b0", "qdq", Calibrated()),
    _converted("efficientnet-b0", "qoperator", _OPERATORS),
    _converted("resnext50", "qdq", Calibrated()),
    _converted("yunet", "qdq-tensor", _PER_TENSOR),
    _converted("yunet", "qoperator", _OPERATORS),
    _converted("yunet", "fp16", Float16()),
    _converted("u-net", "qdq", Calibrated()),
    _converted("u-net", "fp16", Float16()),
    _converted("minilm", "qdq", Calibrated(op_types=("MatMul",))),
    _converted("minilm", "dynamic", Dynamic()),
    _converted("minilm", "4bit", FourBit()),
    _converted("minilm", "fp16", Float16()),
)

BY_NAME = {model.name: model for model in (*_SOURCED, *CONVERTED)}

# Models as people have them, for ./dev bench field.
FIELD = (
    *field.MODELS,
    BY_NAME["piper-ljspeech"],
    BY_NAME["minilm-int8"],
    *CONVERTED,
)


def find(name: str) -> Model:
    if name not in BY_NAME:
        known = ", ".join(BY_NAME)
        raise DevError(f"no model is called '{name}'; there are: {known}")
    return BY_NAME[name]
