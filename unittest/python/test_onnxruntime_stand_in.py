"""The launcher, `install()`, and falling back to the real package."""

import subprocess
import sys
from pathlib import Path

import gearshift.onnxruntime as ort
import numpy as np
import pytest
from onnx_nodes import floats, node_model
from onnx_testing import assert_close, parse, run_onnx_runtime

each = pytest.mark.parametrize
LAUNCHER = ("-m", "gearshift.onnxruntime")
NEGATE = parse("g (float[1] x) => (float[1] y) { y = Neg(x) }")
# Gearshift leaves this operator out, and ONNX Runtime has it.
REFUSED, FEEDS = node_model(
    "com.microsoft.MaxpoolWithMask",
    [floats(1, 1, 4, 4), np.ones((1, 1, 4, 4), np.int32)],
    kernel_shape=[2, 2],
)

SCRIPT = """
import sys
import numpy as np
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import Fail
from importlib import metadata, util

assert __name__ == "__main__" and util.find_spec("onnxruntime")
assert metadata.version("onnxruntime") == onnxruntime.__version__
session = onnxruntime.InferenceSession(sys.argv[1])
print(type(session).__module__, session.run(None, {"x": np.float32([2])})[0])
sys.exit(3)
"""


@pytest.fixture
def python(build_dir, tmp_path):
    """Runs Python in a folder with the two models and script.py."""
    (tmp_path / "negate.onnx").write_bytes(NEGATE.SerializeToString())
    (tmp_path / "refused.onnx").write_bytes(REFUSED.SerializeToString())
    (tmp_path / "script.py").write_text(SCRIPT)
    only_numpy = tmp_path / "only-numpy"
    only_numpy.mkdir()
    for path in Path(np.__file__).parents[1].glob("numpy*"):
        (only_numpy / path.name).symlink_to(path)

    def run(*arguments, has_real=True, status=0):
        done = subprocess.run(
            [sys.executable, *([] if has_real else ["-S"]), *arguments],
            cwd=tmp_path,
            env={
                "PYTHONPATH": f"{build_dir / 'python'}:{only_numpy}",
                "ORT_DISABLE_TELEMETRY": "1",
            },
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert done.returncode == status, done.stderr
        return done

    return run


@each("target", [["script.py"], ["-m", "script"]], ids=["script", "module"])
@each("has_real", [True, False])
def test_the_launcher_stands_in(python, target, has_real):
    done = python(
        *LAUNCHER, *target, "negate.onnx", has_real=has_real, status=3
    )
    assert (done.stdout, done.stderr) == (
        "gearshift.onnxruntime._session [-2.]\n",
        "",
    )


def test_a_script_sees_what_it_sees_under_python(python, tmp_path):
    (tmp_path / "look.py").write_text("""
import atexit, pickle, sys
class Own: ...
print(__file__, __package__, __spec__, sys.argv, sys.path[0])
atexit.register(lambda: print(pickle.dumps(Own())))
""")
    got = python(*LAUNCHER, "look.py", "-h")
    assert (got.stdout, got.stderr) == (python("look.py", "-h").stdout, "")


def test_the_launcher_runs_a_folder(python, tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app" / "__main__.py").write_text(SCRIPT)
    assert "[-2.]" in python(*LAUNCHER, "app", "negate.onnx", status=3).stdout


@each("has_real", [True, False])
def test_the_backend_runs_on_the_stand_in(python, has_real, tmp_path):
    (tmp_path / "back.py").write_text("""
import onnxruntime.backend
print(type(onnxruntime.backend.prepare("negate.onnx")._session).__module__)
""")
    done = python(*LAUNCHER, "back.py", has_real=has_real)
    assert done.stdout == "gearshift.onnxruntime._session\n"


def test_the_launcher_explains_a_wrong_call(python):
    assert "usage:" in python(*LAUNCHER, status=2).stderr
    assert "'nowhere.py'" in python(*LAUNCHER, "nowhere.py", status=2).stderr


def test_nothing_is_replaced_until_it_is_asked_for(python):
    code = """
import sys, gearshift.onnxruntime as ours
assert "onnxruntime" not in sys.modules
import onnxruntime
assert onnxruntime is not ours
ours.install()
ours.install()
import onnxruntime
assert onnxruntime is ours
from onnxruntime.quantization import quantize_dynamic
"""
    python("-c", code)


@each("method", ["fork", "spawn"])
def test_the_children_of_multiprocessing_get_the_stand_in(
    python, method, tmp_path
):
    (tmp_path / "parent.py").write_text(f"""
import multiprocessing, onnxruntime
def name():
    return onnxruntime.__name__
if __name__ == "__main__":
    with multiprocessing.get_context({method!r}).Pool(1) as pool:
        print(pool.apply(name))
""")
    assert python(*LAUNCHER, "parent.py").stdout == "gearshift.onnxruntime\n"


def test_a_refused_model_runs_on_the_real_package_with_one_warning():
    with pytest.warns(ort.FallbackWarning, match="MaxpoolWithMask") as caught:
        session = ort.InferenceSession(REFUSED.SerializeToString())
        for options in (None, ort.RunOptions()):
            assert_close(
                session.run(None, FEEDS, options),
                run_onnx_runtime(REFUSED, FEEDS),
            )
    assert [warning.filename for warning in caught] == [__file__]
    assert session.get_inputs()[1].type == "tensor(int32)"
    with pytest.raises(ort.capi.onnxruntime_pybind11_state.InvalidArgument):
        session.run(None, FEEDS | {"x1": floats(1)})


@each("has_real", [True, False])
def test_falling_back_under_the_launcher(python, has_real, tmp_path):
    (tmp_path / "refused.py").write_text("""
import onnxruntime
print(onnxruntime.InferenceSession("refused.onnx").get_outputs()[0].shape)
import onnxruntime as again
assert again is onnxruntime
""")
    done = python(
        *LAUNCHER, "refused.py", has_real=has_real, status=int(not has_real)
    )
    assert done.stdout == ("[1, 1, 3, 3]\n" if has_real else "")
    assert "MaxpoolWithMask" in done.stderr
    assert done.stderr.count("FallbackWarning") == has_real
