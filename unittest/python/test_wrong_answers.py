"""Small models that engines get wrong or refuse, on every instruction set.

Each NAME.onnx has a NAME.npz with its inputs and its right outputs. They are
looked for in cases/ beside $GEARSHIFT_SAMPLES, or in ../shared.
"""

import os
import platform

import numpy as np
import pytest
from prerequisites import require_samples

from tools.paths import SAMPLES

FOLDER = SAMPLES.parent / "cases"


# Without the files, one case remains to say so.
@pytest.mark.parametrize(
    "name",
    sorted(f"{p.parent.name}/{p.stem}" for p in FOLDER.glob("*/*.onnx"))
    or ["none"],
)
def test_case_gives_its_right_values(name, cli, tmp_path):
    require_samples(FOLDER)
    arrays = np.load(FOLDER / f"{name}.npz")
    arguments = [FOLDER / f"{name}.onnx", "-o", tmp_path]
    for i, key in enumerate(k for k in arrays if k.startswith("in/")):
        np.save(tmp_path / f"{i}.npy", arrays[key])
        arguments += ["-i", f"{key[3:]}={tmp_path / f'{i}.npy'}"]
    is_arm = platform.machine() == "aarch64"
    for isa in ("avx512", "neon" if is_arm else "avx2", "portable"):
        environment = {**os.environ, "GEARSHIFT_MAX_ISA": isa}
        for flags in ([], ["--disable-passes", "all"]):
            cli("run", *arguments, *flags, env=environment)
            for key in (k for k in arrays if k.startswith("out/")):
                tolerance = 5e-3 if arrays[key].dtype == np.float16 else 1e-4
                np.testing.assert_allclose(
                    np.load(tmp_path / f"output_{key[4:]}.npy"),
                    arrays[key],
                    rtol=tolerance,
                    atol=tolerance,
                    strict=True,
                    err_msg=f"{key} on {isa} with {flags}",
                )
