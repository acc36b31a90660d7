"""IO binding: inputs and outputs that are named once, for many runs."""

import ctypes
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gearshift.onnxruntime import _errors
from gearshift.onnxruntime._values import OrtValue, dtype_of, placed, unwrapped


def _at_address(
    device_type: str,
    element_type: DTypeLike | int,
    shape: Sequence[int],
    address: int,
) -> OrtValue:
    if device_type != "cpu":
        raise _errors.refusal_of(
            "binding an address on a GPU", "bind an OrtValue instead"
        )
    if not address and 0 not in shape:
        raise RuntimeError("Pointer to data memory is not valid")
    dtype = dtype_of(element_type)
    memory = (ctypes.c_char * (math.prod(shape) * dtype.itemsize)).from_address(
        address
    )
    return OrtValue(np.frombuffer(memoryview(memory), dtype).reshape(shape))


class IOBinding:
    """A run reads the bound inputs as they are then, without copying them."""

    def __init__(self, session: Any) -> None:
        self._session = session
        self._inputs: dict[str, OrtValue] = {}
        # Where each goes: into a value, or else into new memory on a device.
        self._targets: dict[str, OrtValue | tuple[str, int]] = {}
        self._outputs: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: NDArray[Any]) -> None:
        self.bind_ortvalue_input(name, OrtValue(arr_on_cpu))

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: DTypeLike | int,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        self.bind_ortvalue_input(
            name, _at_address(device_type, element_type, shape, buffer_ptr)
        )

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        known = (
            self._session.get_inputs()
            + self._session.get_overridable_initializers()
        )
        if all(each.name != name for each in known):
            raise RuntimeError(
                f"Failed to find input name in the mapping: {name}"
            )
        self._inputs[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: DTypeLike | int | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        if buffer_ptr is None:
            self._targets[name] = (device_type, device_id)
        elif element_type is None or shape is None:
            raise ValueError("a buffer_ptr needs an element_type and a shape")
        else:
            self._targets[name] = _at_address(
                device_type, element_type, shape, buffer_ptr
            )

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._targets[name] = ortvalue

    def get_outputs(self) -> list[OrtValue]:
        """Those of the last run, in the order in which they were bound."""
        return list(self._outputs)

    def get_outputs_as_ortvaluevector(self) -> list[OrtValue]:
        return self.get_outputs()

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [
            np.array(each.numpy()) if each.is_tensor() else unwrapped(each)
            for each in self._outputs
        ]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._targets.clear()
        self._outputs.clear()

    def synchronize_inputs(self) -> None:
        """Has nothing to wait for."""

    def synchronize_outputs(self) -> None:
        """Has nothing to wait for, since a run waits for its outputs."""

    def _run(
        self, run: Callable[[list[str], dict[str, Any], bool], list[Any]]
    ) -> None:
        """Calls `run(names, feed, whether the outputs stay on the GPU)`."""
        if not self._targets:
            raise RuntimeError("At least one output should be requested.")
        devices = {
            t.device_name() if isinstance(t, OrtValue) else t[0]
            for t in self._targets.values()
        }
        feed = {name: unwrapped(each) for name, each in self._inputs.items()}
        results = run(list(self._targets), feed, devices == {"cuda"})
        self._outputs = []
        for target, result in zip(self._targets.values(), results, strict=True):
            if isinstance(target, OrtValue):
                target.update_inplace(result)
                self._outputs.append(target)
            else:
                self._outputs.append(OrtValue(placed(result, *target)))
