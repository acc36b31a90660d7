"""What runs a session's model: Gearshift, or else the real ONNX Runtime."""

import dataclasses
import enum
import threading
import warnings
from collections.abc import Mapping
from typing import Any

import gearshift
from gearshift.onnxruntime import _errors, _providers, _real
from gearshift.onnxruntime._options import (
    RunOptions,
    SessionOptions,
    compile_options,
)
from gearshift.onnxruntime._signature import Signature

Chosen = dict[str, dict[str, str]]


class OurEngine:
    def __init__(
        self, source: str | bytes, options: SessionOptions, providers: Chosen
    ) -> None:
        keywords = compile_options(options)
        try:
            graph = gearshift.load(source)
        except gearshift.Error as error:
            raise _errors.for_loading(error) from error
        self._device = _providers.device_of(providers)
        try:
            self._model = graph.compile(self._device, **keywords)
        except gearshift.Error as error:
            raise _errors.for_compiling(error) from error
        self.signature = Signature(graph, options._extents)
        self.providers = providers
        self.run_plainly = self._model.run

    def run(
        self, feed: Mapping[str, Any], options: RunOptions | None, on_gpu: bool
    ) -> dict[str, Any]:
        try:
            return self._model.run(
                feed,
                cancelled=(lambda: options.terminate) if options else None,
                outputs_on_device=on_gpu and self._device != "cpu",
            )
        finally:
            if options and options._entries.get(
                "memory.enable_memory_arena_shrinkage"
            ):
                self._model.trim()


def _copy_fields(ours: SessionOptions | RunOptions, real: Any) -> Any:
    for field in dataclasses.fields(ours):
        if not field.name.startswith("_") and hasattr(real, field.name):
            value = getattr(ours, field.name)
            if isinstance(value, enum.Enum):
                value = type(getattr(real, field.name))(value.value)
            setattr(real, field.name, value)
    return real


class RealEngine:
    # How often `terminate` is passed on, in seconds.
    _POLL = 0.05

    def __init__(
        self,
        real: Any,
        source: str | bytes,
        options: SessionOptions,
        providers: Chosen,
    ) -> None:
        settings = _copy_fields(options, real.SessionOptions())
        # The session keeps its own profile, and our pool is not theirs.
        settings.enable_profiling = False
        settings.use_per_session_threads = True
        for key, value in options._entries.items():
            settings.add_session_config_entry(key, value)
        for name, extent in options._extents.items():
            settings.add_free_dimension_override_by_name(name, extent)
        self._real = real
        self._session = real.InferenceSession(
            source, settings, list(providers.items())
        )
        self.signature = Signature.of_real(self._session)
        self.providers: Chosen = self._session.get_provider_options()
        self.run_plainly = None

    def run(
        self, feed: Mapping[str, Any], options: RunOptions | None, on_gpu: bool
    ) -> dict[str, Any]:
        settings = _copy_fields(
            options or RunOptions(), self._real.RunOptions()
        )
        ended = threading.Event()

        def pass_on(ours: RunOptions) -> None:
            while not ended.wait(self._POLL):
                settings.terminate = ours.terminate

        if options:
            threading.Thread(
                target=pass_on, args=[options], daemon=True
            ).start()
        try:
            results = self._session.run(None, dict(feed), settings)
        except Exception as error:
            raise _errors.for_real(error) from None
        finally:
            ended.set()
        names = (each.name for each in self.signature.outputs)
        return dict(zip(names, results, strict=True))


def open_engine(
    source: str | bytes, options: SessionOptions, providers: Chosen
) -> OurEngine | RealEngine:
    try:
        return OurEngine(source, options, providers)
    except Exception as refusal:
        reason = refusal.__cause__
        real = (
            isinstance(reason, gearshift.Error)
            and reason.code != "not_found"
            and _real.package()
        )
        if not real:
            raise
        try:
            engine = RealEngine(real, source, options, providers)
        except Exception as error:
            # Neither takes the model. Its class is what programs expect.
            raise type(_errors.for_real(error))(
                f"{refusal}\nONNX Runtime refuses it too: {error}"
            ) from None
    name = source if isinstance(source, str) else "a model from memory"
    warnings.warn(
        f"{name} runs on ONNX Runtime, because Gearshift refuses it: {reason}",
        _real.FallbackWarning,
        stacklevel=4,
    )
    return engine
