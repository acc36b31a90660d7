"""What a child of multiprocessing finds as onnxruntime after `install()`."""

import sys

import gearshift.onnxruntime

del sys.modules[__name__]
gearshift.onnxruntime.install()
