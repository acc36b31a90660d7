"""`onnxruntime.backend`, which takes a model's inputs by position."""

from typing import Any

from gearshift.onnxruntime._options import SessionOptions
from gearshift.onnxruntime._providers import CPU, CUDA, get_available_providers
from gearshift.onnxruntime._session import InferenceSession

__all__ = ["is_compatible", "prepare", "run", "supports_device"]

_PROVIDERS = {"CPU": CPU, "CUDA": CUDA, "GPU": CUDA}


class PreparedModel:
    def __init__(self, session: InferenceSession) -> None:
        self._session = session

    def run(self, inputs: Any, **kwargs: object) -> list[Any]:
        """Takes a list of all the inputs, or a lone input."""
        values = inputs if isinstance(inputs, list) else [inputs]
        names = [each.name for each in self._session.get_inputs()]
        if len(values) < len(names):
            raise RuntimeError(f"Model expect {len(names)} inputs")
        return self._session.run(None, dict(zip(names, values, strict=False)))


def supports_device(device: str) -> bool:
    return _PROVIDERS.get(device) in get_available_providers()


def is_compatible(
    model: object, device: str | None = None, **kwargs: object
) -> bool:
    return supports_device(device or "CPU")


def prepare(
    model: Any, device: str | None = None, **kwargs: object
) -> PreparedModel:
    """Takes a ModelProto, a path, bytes or a session.

    Keywords that name a field of `SessionOptions` set it.
    """
    if isinstance(model, PreparedModel):
        return model
    if isinstance(model, InferenceSession):
        return PreparedModel(model)
    if not is_compatible(model, device):
        raise RuntimeError(f"Incompatible device expected '{device}'")
    if hasattr(model, "SerializeToString"):
        model = model.SerializeToString()
    options = SessionOptions()
    for name, value in kwargs.items():
        if hasattr(options, name):
            setattr(options, name, value)
    providers = [_PROVIDERS[device]] if device else get_available_providers()
    return PreparedModel(InferenceSession(model, options, providers))


def run(
    model: Any, inputs: Any, device: str | None = None, **kwargs: object
) -> list[Any]:
    return prepare(model, device, **kwargs).run(inputs)
