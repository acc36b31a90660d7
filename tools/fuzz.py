"""./dev fuzz: runs libFuzzer on the readers, under ASan and UBSan."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tools.build import build
from tools.paths import CACHE
from tools.process import DevError, core_count, say
from tools.run_tests import run_pytest
from tools.sanitize import address_build

TARGETS = ("ge", "text", "onnx", "paddle", "ascend", "tensors")

_FOLDER = CACHE / "fuzz"
_FUZZER = "unittest/fuzz/fuzzer"
# The limits of docs/limits.md allow a small file this much, under a sanitizer.
_BOUNDS = ("-timeout=120", "-rss_limit_mb=8192", "-malloc_limit_mb=4096")
_SEED_TESTS = "test_onnx or test_ascend or test_paddle or test_tensor_cli"


def _make_seeds() -> None:
    """Keeps the files that the tests generate: see unittest/python/seeds.py."""
    done = _FOLDER / "seeded"
    if done.exists():
        return
    build.configure_everything()
    build.compile_targets()
    chosen = f"({_SEED_TESTS}) and not samples and not backend and not damage"
    if run_pytest("unittest/python", "-k", chosen, f"--seeds={_FOLDER}").failed:
        raise DevError("the tests that make the seeds have failed")
    done.touch()


def _fuzz(fuzzer: Path, seconds: int, target: str) -> bool:
    corpus, findings = _FOLDER / target, _FOLDER / "findings"
    findings.mkdir(exist_ok=True)
    log = _FOLDER / f"{target}.log"
    with log.open("wb") as output:
        done = subprocess.run(
            [
                fuzzer,
                f"--target={target}",
                corpus,
                *_BOUNDS,
                f"-max_total_time={seconds}",
                "-max_len=16384",
                "-print_final_stats=1",
                f"-artifact_prefix={findings}/{target}-",
            ],
            stdout=output,
            stderr=output,
            check=False,
        )
    runs = re.findall(rb"number_of_executed_units: (\d+)", log.read_bytes())
    verdict = f"a finding; see {log}" if done.returncode else "no finding"
    print(f"{target}: {sum(map(int, runs))} inputs, {verdict}", flush=True)
    return done.returncode == 0


def fuzz(targets: list[str], seconds: int) -> bool:
    if unknown := set(targets) - set(TARGETS):
        raise DevError(
            f"expected some of {', '.join(TARGETS)}, got {', '.join(unknown)}"
        )
    _make_seeds()
    sanitized = address_build()
    sanitized.compile_targets(_FUZZER)
    say(f"fuzzing each target for {seconds} s")
    with ThreadPoolExecutor(core_count()) as pool:
        one = partial(_fuzz, sanitized.folder / _FUZZER, seconds)
        return all(list(pool.map(one, targets or TARGETS)))
