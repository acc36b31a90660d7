"""./dev lint: chooses the files and runs every check on them."""

from pathlib import Path

from tools.build import build
from tools.lint.clang_tidy import run_clang_tidy
from tools.lint.includes import include_faults
from tools.paths import ROOT
from tools.process import DevError, capture, say, succeeds
from tools.python_envs import venv_python

_NATIVE = (".c", ".cc", ".h", ".cu", ".cuh")
_PYTHON = (".py", ".pyi")


def _project_files() -> list[Path]:
    listing = capture(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"
    )
    if listing.returncode != 0:
        raise DevError(f"lint needs a git checkout: {listing.stderr.strip()}")
    files = (ROOT / name for name in listing.stdout.split("\0"))
    return sorted({file for file in files if file.is_file()})


def _select(paths: list[Path]) -> list[Path]:
    """The project's files that are, or lie under, `paths`."""
    everything = _project_files()
    selected: set[Path] = set()
    for path in paths or [ROOT]:
        resolved = path.resolve()
        found = {file for file in everything if file.is_relative_to(resolved)}
        if not found:
            raise DevError(f"{path} is not part of the project")
        selected |= found
    return sorted(selected)


def _check_includes(files: list[Path]) -> bool:
    faults = [
        fault
        for file in files
        for fault in include_faults(
            str(file.relative_to(ROOT)), file.read_text(errors="replace")
        )
    ]
    for fault in faults:
        print(fault)
    return not faults


def _check_native(files: list[Path]) -> dict[str, bool]:
    clang_format = ("clang-format-19", "--dry-run", "--Werror")
    return {
        "clang-format": succeeds(*clang_format, *files),
        "include direction": _check_includes(files),
        "clang-tidy": run_clang_tidy(files),
    }


def _is_typed_source(file: Path) -> bool:
    has_stub = file.suffix == ".py" and file.with_suffix(".pyi").exists()
    return not has_stub and not file.is_relative_to(ROOT / "unittest")


def _check_python(files: list[Path]) -> dict[str, bool]:
    module = (venv_python(), "-m")
    verdicts = {
        "ruff check": succeeds(*module, "ruff", "check", "-q", *files),
        "ruff format": succeeds(
            *module, "ruff", "format", "-q", "--diff", *files
        ),
    }
    if sources := [file for file in files if _is_typed_source(file)]:
        names = (file.relative_to(ROOT) for file in sources)
        verdicts["mypy"] = succeeds(
            *module, "mypy", "--no-error-summary", *names
        )
    return verdicts


def lint(paths: list[Path]) -> bool:
    """Checks these files and folders, or with none the whole project."""
    files = _select(paths)
    verdicts: dict[str, bool] = {}
    if python := [file for file in files if file.suffix in _PYTHON]:
        verdicts |= _check_python(python)
    if native := [file for file in files if file.suffix in _NATIVE]:
        if not paths or not build.is_configured():
            build.configure_everything()
        verdicts |= _check_native(native)
    failed = [name for name, passed in verdicts.items() if not passed]
    say(f"lint failed: {', '.join(failed)}" if failed else "lint passed")
    return not failed
