"""./dev wheel: a wheel that needs none of the system packages."""

import tempfile
import zipfile
from pathlib import Path

from tools.build import SHARED_CCACHE
from tools.paths import CACHE, ROOT
from tools.process import run, say
from tools.python_envs import VENV, venv_python

# The modules must use those of the cluster and of the driver.
_LEFT_TO_THE_HOST = ("libmpi*", "libcu*", "libnccl*", "libnvrtc*")
# The Debian packages whose code a wheel holds, besides nanobind.
_BUNDLED = (
    "libabsl-dev",
    "libcli11-dev",
    "libdlpack-dev",
    "libfmt-dev",
    "libhwy-dev",
    "libprotobuf-dev",
    "libre2-dev",
    "libspdlog-dev",
    "libxxhash-dev",
    "nlohmann-json3-dev",
)


def _add_notices(wheel: Path) -> None:
    """Leaves the wheel's record stale, until auditwheel writes it anew."""
    roots = (Path("/"), CACHE / "prefix")
    places = {
        name: [root / "usr/share/doc" / name / "copyright" for root in roots]
        for name in _BUNDLED
    }
    places["nanobind"] = list(VENV.glob("lib/*/*/nanobind-*/**/LICENSE"))
    with zipfile.ZipFile(wheel, "a") as archive:
        for name, paths in places.items():
            if notice := next(filter(Path.exists, paths), None):
                archive.write(notice, f"gearshift/notices/{name}.txt")
            else:
                say(f"found no licence of {name}; add it before sharing")


def build_wheel() -> Path:
    python = venv_python("wheel")
    with tempfile.TemporaryDirectory() as folder:
        run(
            *(python, "-m", "pip", "wheel", "--quiet", "--no-deps", "."),
            *("--no-build-isolation", "--wheel-dir", folder),
            "--config-settings=setup-args=-Dwerror=true",
            env=SHARED_CCACHE,
            to_stderr=True,
        )
        (plain,) = Path(folder).glob("*.whl")
        _add_notices(plain)
        run(
            *(python, "-m", "auditwheel", "repair", "--strip", plain),
            *(f"--exclude={name}" for name in _LEFT_TO_THE_HOST),
            *("--wheel-dir", ROOT / "dist"),
            to_stderr=True,
        )
    wheels = (ROOT / "dist").glob("*.whl")
    return max(wheels, key=lambda wheel: wheel.stat().st_mtime)
