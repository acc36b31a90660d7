"""Where ONNX Runtime defines its sessions and values."""

from gearshift.onnxruntime._binding import IOBinding
from gearshift.onnxruntime._session import InferenceSession
from gearshift.onnxruntime._values import OrtValue

Session = InferenceSession

__all__ = ["IOBinding", "InferenceSession", "OrtValue", "Session"]
