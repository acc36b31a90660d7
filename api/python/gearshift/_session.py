"""Running a model that carries state from one run to the next."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from gearshift import _native
from gearshift._graph import Model


class Session:
    """Runs a model, and keeps its state. It serves one thread at a time."""

    def __init__(
        self,
        model: Model,
        state: Mapping[str, str] | None = None,
        capacity: int | None = None,
        cache_dtype: Literal["float16", "float32"] | None = None,
    ) -> None:
        """Starts with state of zeros, and with empty caches.

        Args:
            model: it must have state.
            state: for each input that is state, the output whose value it
                takes in the next run. None pairs the usual names.
            capacity: the most tokens that a cache holds. None is the
                metadata's "context_length", or 4096 without that.
            cache_dtype: "float16" halves the memory of a float32 cache.
        """
        self._handle = _native.Session(
            model, dict(state or {}), capacity, cache_dtype
        )

    def run(
        self,
        inputs: Mapping[str, Any],
        *,
        out: Mapping[str, Any] | None = None,
        timeout: float | None = None,
        cancelled: Callable[[], object] | None = None,
        memory_limit: int | None = None,
    ) -> dict[str, Any]:
        """As `Model.run`, without the inputs and outputs that are state.

        A decoder's attention_mask and position_ids may be left out. A run that
        fails leaves the state as it was.
        """
        return self._handle.run(inputs, out, timeout, cancelled, memory_limit)

    def reset(self) -> None:
        """Puts the state back to its start."""
        self._handle.reset()

    def rewind(self, length: int) -> None:
        """Forgets all but the first `length` tokens in the caches."""
        self._handle.rewind(length)

    def copy(self) -> "Session":
        """An independent session with the same state."""
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self), _handle=self._handle.copy())
        return twin

    __copy__ = copy

    @property
    def length(self) -> int:
        """The tokens in the caches, or 0 for a model without any."""
        return self._handle.length()

    @property
    def capacity(self) -> int:
        """The most tokens that a cache holds."""
        return self._handle.capacity()

    @property
    def state(self) -> dict[str, Any]:
        """Copies, by the name of their input. Assign such a dict to set it."""
        return self._handle.read()

    @state.setter
    def state(self, state: Mapping[str, Any]) -> None:
        self._handle.write(state)
