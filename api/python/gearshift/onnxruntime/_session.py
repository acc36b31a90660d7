"""InferenceSession."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

import gearshift
from gearshift.onnxruntime import _errors, _providers
from gearshift.onnxruntime._binding import IOBinding
from gearshift.onnxruntime._engines import open_engine
from gearshift.onnxruntime._options import RunOptions, SessionOptions
from gearshift.onnxruntime._profile import Profile
from gearshift.onnxruntime._signature import ModelMetadata, NodeArg
from gearshift.onnxruntime._values import OrtValue, from_list, unwrapped

Names = Sequence[str] | None
Feed = Mapping[str, Any]


class InferenceSession:
    """Loads and compiles a model. Any number of threads may run it at once."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: _providers.Providers | None = None,
        provider_options: Sequence[_providers.Options] | None = None,
        **kwargs: object,
    ) -> None:
        """Further keywords, such as `disabled_optimizers`, have no effect."""
        if not isinstance(path_or_bytes, str | bytes | os.PathLike):
            raise TypeError(f"Unable to load from type '{type(path_or_bytes)}'")
        if not isinstance(sess_options, SessionOptions | None):
            raise TypeError(
                "expected the SessionOptions of gearshift.onnxruntime, "
                f"got {type(sess_options)}"
            )
        try:
            pairs = _providers.paired(providers, provider_options)
        except ValueError as error:
            # ONNX Runtime goes on too, and programs rely on that.
            warnings.warn(f"{error} Using {_providers.CPU}.", stacklevel=2)
            pairs = []
        # Other packages use the names that start with one underscore.
        self._model_bytes = (
            path_or_bytes if isinstance(path_or_bytes, bytes) else None
        )
        self._model_path = (
            None
            if isinstance(path_or_bytes, bytes)
            else os.fspath(path_or_bytes)
        )
        self._sess_options = sess_options or SessionOptions()
        self.__profile = None
        if self._sess_options.enable_profiling:
            self.__profile = Profile(self._sess_options.profile_file_prefix)
        self.__open(pairs)
        if self.__profile:
            self.__profile.add(
                "session_initialization", self.__profile.start_ns
            )

    def __open(self, pairs: list[tuple[str, _providers.Options]]) -> None:
        source = self._model_path or self._model_bytes or b""
        engine = open_engine(
            source, self._sess_options, _providers.choose(pairs)
        )
        self.__engine = engine
        self._inputs_meta = list(engine.signature.inputs)
        self._outputs_meta = list(engine.signature.outputs)
        self._model_meta = engine.signature.metadata
        self._providers = list(engine.providers)
        self.__names = [each.name for each in engine.signature.outputs]
        self.__types = {
            each.name: each.type
            for each in engine.signature.inputs + engine.signature.initializers
        }
        has_maps = any(t.startswith("map") for t in self.__types.values())
        # Most runs need nothing but the model's own method.
        needs_more = self.__profile or has_maps or self._sess_options._extents
        self.__run_plainly = None if needs_more else engine.run_plainly

    def run(
        self,
        output_names: Names,
        input_feed: Feed,
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """The outputs of these names, or all of them for None."""
        if run_options is None and self.__run_plainly:
            try:
                results = self.__run_plainly(input_feed)
                return [results[name] for name in output_names or self.__names]
            except KeyError as error:
                raise _no_output(error.args[0]) from None
            except gearshift.Error as error:
                # These may be right once they are converted.
                if not _errors.is_about_input(error) or not any(
                    isinstance(each, OrtValue | list | None)
                    for each in input_feed.values()
                ):
                    raise self.__explained(error, input_feed) from None
        return self.__run(output_names, input_feed, run_options)

    def __run(
        self,
        names: Names,
        feed: Feed,
        options: RunOptions | None,
        on_gpu: bool = False,
    ) -> list[Any]:
        start_ns = time.time_ns()
        for name in names or ():
            if name not in self.__names:
                raise _no_output(name)
        feed = {
            name: _converted(value, self.__types.get(name, ""))
            for name, value in feed.items()
            if value is not None or name in self.__types
        }
        if self._sess_options._extents:
            _check_extents(self.__engine.signature.inputs, feed)
        try:
            results = self.__engine.run(feed, options, on_gpu)
        except gearshift.Error as error:
            raise self.__explained(error, feed) from None
        if self.__profile:
            self.__profile.add("model_run", start_ns)
        return [results[name] for name in names or self.__names]

    def __explained(self, error: gearshift.Error, feed: Feed) -> Exception:
        missing = [
            each.name
            for each in self.__engine.signature.inputs
            if each.name not in feed and not each.type.startswith("optional")
        ]
        if missing:
            return ValueError(
                f"Required inputs ({missing}) are missing from input feed "
                f"({list(feed)})."
            )
        return _errors.for_running(error)

    def run_with_ort_values(
        self,
        output_names: Names,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return [
            OrtValue(each)
            for each in self.__run(
                output_names, input_dict_ort_values, run_options
            )
        ]

    def run_async(
        self,
        output_names: Names,
        input_feed: Feed,
        callback: Callable[[list[Any], Any, str], object],
        user_data: object,
        run_options: RunOptions | None = None,
    ) -> None:
        """Calls `callback(outputs, user_data, error)` on another thread."""

        def work(feed: Feed) -> None:
            try:
                results, message = (
                    self.__run(output_names, feed, run_options),
                    "",
                )
            except Exception as error:
                results, message = [], str(error)
            callback(results, user_data, message)

        threading.Thread(target=work, args=[dict(input_feed)]).start()

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        try:
            iobinding._run(
                lambda names, feed, on_gpu: self.__run(
                    names, feed, run_options, on_gpu
                )
            )
        except (ValueError, _errors._Error) as error:
            raise RuntimeError(f"Error in execution: {error}") from None

    def get_inputs(self) -> list[NodeArg]:
        """Those that must be fed."""
        return list(self.__engine.signature.inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self.__engine.signature.outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that have a default."""
        return list(self.__engine.signature.initializers)

    def get_modelmeta(self) -> ModelMetadata:
        return self.__engine.signature.metadata

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return list(self.__engine.providers)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {k: dict(v) for k, v in self.__engine.providers.items()}

    def set_providers(
        self,
        providers: _providers.Providers | None = None,
        provider_options: Sequence[_providers.Options] | None = None,
    ) -> None:
        """Loads the model again, for these providers."""
        self.__open(_providers.paired(providers, provider_options))

    def disable_fallback(self) -> None:
        """Has no effect, since a failed run is never tried again."""

    def enable_fallback(self) -> None:
        """Has no effect, since a failed run is never tried again."""

    def get_profiling_start_time_ns(self) -> int:
        return self.__profile.start_ns if self.__profile else 0

    def end_profiling(self) -> str:
        """Writes the profile and gives its path, or "" if there is none."""
        profile, self.__profile = self.__profile, None
        return profile.save() if profile else ""


def _converted(value: Any, wanted: str) -> Any:
    """What the model takes for `value`, at an input of the type `wanted`."""
    value = unwrapped(value)
    if wanted.startswith("map"):
        is_wrapped = isinstance(value, list | np.ndarray) and len(value) == 1
        return value[0] if is_wrapped else value
    return from_list(value, wanted) if isinstance(value, list) else value


def _no_output(name: str) -> Exception:
    return _errors.InvalidArgument.of(f"Invalid output name:{name}")


def _check_extents(inputs: list[NodeArg], feed: Feed) -> None:
    """The model does not know the extents that the options have fixed."""
    for each in inputs:
        given = getattr(feed.get(each.name), "shape", ())
        for axis, (wanted, got) in enumerate(
            zip(each.shape, given, strict=False)
        ):
            if isinstance(wanted, int) and wanted != got:
                raise _errors.InvalidArgument.of(
                    f"input {each.name!r} must have the extent {wanted} at "
                    f"axis {axis}, got {got}"
                )
