"""ONNX Runtime's exceptions, and which of them each of our errors is."""

import gearshift


class _Error(Exception):
    _status = "1 : FAIL"

    @classmethod
    def of(cls, message: object) -> "_Error":
        """With the start that ONNX Runtime gives its messages."""
        return cls(f"[ONNXRuntimeError] : {cls._status} : {message}")


class Fail(_Error):
    """A run or a load has failed."""


class InvalidArgument(_Error):
    """An input, an output's name or an option is wrong."""

    _status = "2 : INVALID_ARGUMENT"


class NoSuchFile(_Error):
    """The model's file is missing."""

    _status = "3 : NO_SUCHFILE"


class InvalidProtobuf(_Error):
    """The file is no model, or is damaged."""

    _status = "7 : INVALID_PROTOBUF"


class NotImplemented(_Error):
    """A model or an option is not supported."""

    _status = "9 : NOT_IMPLEMENTED"


class InvalidGraph(_Error):
    """A node is malformed, or cannot be typed."""

    _status = "10 : INVALID_GRAPH"


# Only a model that has fallen back to ONNX Runtime raises these.
class NoModel(_Error): ...


class EngineError(_Error): ...


class RuntimeException(_Error): ...


class ModelLoaded(_Error): ...


class EPFail(_Error): ...


class ModelLoadCanceled(_Error): ...


class ModelRequiresCompilation(_Error): ...


class NotFound(_Error): ...


class DeviceReset(_Error): ...


BY_NAME = {each.__name__: each for each in _Error.__subclasses__()}


def refusal_of(option: str, reason: str) -> Exception:
    return NotImplemented.of(
        f"{option} is not supported by Gearshift: {reason}"
    )


def for_loading(error: gearshift.Error) -> Exception:
    if error.code == "not_found":
        return NoSuchFile.of(error)
    if error.code == "data_loss" or "expected an ONNX" in str(error):
        return InvalidProtobuf.of(error)
    return Fail.of(error)


def for_compiling(error: gearshift.Error) -> Exception:
    kinds = {"unimplemented": NotImplemented, "invalid_argument": InvalidGraph}
    return kinds.get(error.code, Fail).of(error)


def is_about_input(error: gearshift.Error) -> bool:
    return error.code == "not_found" or str(error).startswith("input ")


def for_running(error: gearshift.Error) -> Exception:
    if error.code == "cancelled":
        return Fail.of("Exiting due to terminate flag being set to true.")
    blames_caller = is_about_input(error) or "out of range" in str(error)
    return (InvalidArgument if blames_caller else Fail).of(error)


def for_real(error: Exception) -> Exception:
    """Our class for an exception of the real package."""
    ours = BY_NAME.get(type(error).__name__)
    return ours(*error.args) if ours else error
