"""Runs clang-tidy on the translation units that have not passed before."""

import json
import os
import re
import shlex
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tools.build import build
from tools.lint.includes import included_names
from tools.lint.verdict_cache import VerdictCache
from tools.paths import BUILD, CACHE, ROOT
from tools.process import capture, core_count, say

_CLANG_TIDY = "clang-tidy-19"
_EXTRA_FLAGS = (
    "-Wno-unknown-warning-option",  # The build may have given GCC's.
    "-H",  # Lists each header that is read.
)
_DROPPED_FLAGS = ("-MD", "-fdiagnostics-color", "-fpch", "--param")
_HEADER_READ = re.compile(r"\.+ (.*)")
_NOISE = re.compile(r"\d+ warnings? (and \d+ errors? )?generated\.")


@dataclass(frozen=True)
class _Unit:
    source: Path
    flags: tuple[str, ...]


def _analysis_flags(command: str) -> tuple[str, ...]:
    """The flags of a compile command, less the compiler and its files."""
    flags = []
    words = iter(shlex.split(command))
    for word in words:
        if word in ("-o", "-c", "-MQ", "-MF", "-include"):
            next(words)
        elif not word.startswith(_DROPPED_FLAGS):
            flags.append(word)
    first_flag = next(i for i, flag in enumerate(flags) if flag[0] == "-")
    return (*flags[first_flag:], *_EXTRA_FLAGS)


def _sources_in(compiled: Path) -> list[Path]:
    """The files of a batch, which are checked one by one, or else the file."""
    if not compiled.is_relative_to(BUILD):
        return [compiled]
    names = included_names(compiled.read_text()) if compiled.exists() else ()
    paths = (Path(os.path.normpath(ROOT / name)) for _, name in names)
    return [path for path in paths if path.suffix == ".cc"]


def _built_units() -> dict[Path, _Unit]:
    units = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        compiled = Path(os.path.normpath(BUILD / entry["file"]))
        if compiled.suffix in (".c", ".cc", ".cpp"):
            flags = _analysis_flags(entry["command"])
            for source in _sources_in(compiled):
                units[source] = _Unit(source, flags)
    return units


def _unit_for(file: Path, units: dict[Path, _Unit]) -> _Unit | None:
    """A header is checked as part of its own source, or else of a user's."""
    if file.suffix != ".h":
        return units.get(file)
    if file.with_suffix(".cc") in units:
        return units[file.with_suffix(".cc")]
    for source, unit in units.items():
        if not source.is_relative_to(BUILD):
            names = included_names(source.read_text(errors="replace"))
            if any(str(file).endswith(f"/{name}") for _, name in names):
                return unit
    return None


def _generate_headers() -> None:
    build.compile_targets("--quiet", "build.ninja")
    targets = build.introspect("targets")
    outputs = (Path(name) for target in targets for name in target["filename"])
    headers = [str(o.relative_to(BUILD)) for o in outputs if o.suffix == ".h"]
    if headers:
        build.compile_targets("--quiet", *headers)


class _Analyser:
    def __init__(self) -> None:
        self._cache = VerdictCache(CACHE / "clang-tidy", ROOT)
        self._started = time.time()
        # Left alone, Clang picks the newest GCC, with or without its headers.
        gcc = Path(capture("g++", "-print-libgcc-file-name").stdout).parent
        self._toolchain = f"--gcc-install-dir={gcc}"
        version = capture(_CLANG_TIDY, "--version").stdout.splitlines()
        self._setup = (
            *(line for line in version if "version" in line),
            (ROOT / ".clang-tidy").read_text(),
            self._toolchain,
        )

    def _settings(self, unit: _Unit) -> tuple[str, ...]:
        return (*self._setup, str(unit.source), *unit.flags)

    def has_passed(self, unit: _Unit) -> bool:
        return self._cache.has_passed(self._settings(unit))

    def check(self, unit: _Unit) -> str:
        """The findings, or "" for a pass."""
        done = capture(
            *(_CLANG_TIDY, "--quiet", unit.source, "--"),
            *(*unit.flags, self._toolchain),
            cwd=BUILD,
        )
        files, messages = {unit.source}, [done.stdout]
        for line in done.stderr.splitlines():
            if header := _HEADER_READ.fullmatch(line):
                files.add(Path(os.path.normpath(BUILD / header[1])))
            elif not _NOISE.fullmatch(line):
                messages.append(f"{line}\n")
        if done.returncode != 0:
            return "".join(messages) or f"{unit.source}: clang-tidy failed\n"
        # A file edited meanwhile may not be the one that was checked.
        if all(file.stat().st_mtime < self._started for file in files):
            self._cache.record_pass(self._settings(unit), files)
        return ""


def _print_new(findings: str, seen: set[str]) -> None:
    """A finding in a header comes from every unit that includes it."""
    findings = findings.replace(f"{BUILD}/../", "").replace(f"{ROOT}/", "")
    findings = re.sub(r"(?m)^\.\./", "", findings)
    for finding in re.split(r"(?m)^(?=\S+:\d+:\d+: error: )", findings):
        if finding not in seen:
            seen.add(finding)
            print(finding, end="", flush=True)


def run_clang_tidy(files: list[Path]) -> bool:
    """Checks these C and C++ files, given as absolute paths."""
    _generate_headers()
    built = _built_units()
    chosen = {file: _unit_for(file, built) for file in files}
    for file, unit in chosen.items():
        if unit is None and file.suffix != ".h":
            say(f"clang-tidy skips {file.relative_to(ROOT)}: it is not built")
    units = list(dict.fromkeys(unit for unit in chosen.values() if unit))
    analyser = _Analyser()
    pending = [unit for unit in units if not analyser.has_passed(unit)]
    say(f"clang-tidy: {len(pending)} of {len(units)} files are new or changed")
    seen = {""}
    with ThreadPoolExecutor(core_count()) as pool:
        for findings in pool.map(analyser.check, pending):
            _print_new(findings, seen)
    return seen == {""}
