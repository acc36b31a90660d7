"""Parses the arguments of ./dev, which has provided the system packages."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path

from tools.arm.run_tests import run_arm_tests
from tools.build import build
from tools.demo import demo
from tools.fuzz import TARGETS, fuzz
from tools.gpu_bundle.make import make_bundle
from tools.lint.run import lint
from tools.paths import BUILD, ROOT
from tools.process import DevError, say
from tools.python_envs import decoders_python, export_python, venv_python
from tools.run_tests import run_tests
from tools.sanitize import run_sanitized_tests
from tools.try_installs import WAYS, try_installs
from tools.wheel import build_distributions


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("setup").add_argument(
        "--arm", action="store_true", help="also the cross compiler and QEMU"
    )
    testing = commands.add_parser("test").add_mutually_exclusive_group()
    testing.add_argument(
        "--sanitize", action="store_true", help="under ASan, UBSan and TSan"
    )
    testing.add_argument(
        "--arm",
        nargs="?",
        const="all",
        choices=("all", "kernels"),
        help="built for 64-bit Arm, under QEMU; default: all",
    )
    fuzzing = commands.add_parser("fuzz")
    fuzzing.add_argument(
        "targets", nargs="*", metavar="TARGET", help=" ".join(TARGETS)
    )
    fuzzing.add_argument(
        "--seconds", type=int, default=600, help="for each; default: 600"
    )
    commands.add_parser("wheel")
    commands.add_parser("try-installs").add_argument(
        "ways", nargs="*", metavar="WAY", help=" ".join(WAYS)
    )
    commands.add_parser("gpu-bundle").add_argument(
        "--python", type=Path, help="a Python of the GPU host's version"
    )
    commands.add_parser("build").add_argument(
        "targets", nargs="*", metavar="TARGET", help="default: all"
    )
    commands.add_parser("demo").add_argument(
        "model", nargs="?", type=Path, metavar="MODEL", help="a model file"
    )
    commands.add_parser("lint").add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="default: all"
    )
    return parser.parse_args(arguments)


def _hand_over(
    module: str,
    arguments: list[str],
    targets: tuple[str, ...] = ("python-package",),
    environment: Callable[[], Path] = venv_python,
) -> None:
    """Becomes `python -m module`, with `targets` built."""
    python = str(environment())
    if targets and not {"-h", "--help"} & set(arguments):
        build.configure_everything()
        build.compile_targets(*targets)
    search = [str(BUILD / "python"), os.environ.get("PYTHONPATH", str(ROOT))]
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(search)}
    os.execve(python, [python, "-P", "-m", module, *arguments], env)


def _with_peers() -> Path:
    return venv_python("bench")


def _with_simplifier() -> Path:
    return venv_python("simplifier")


def _dispatch(arguments: list[str]) -> bool:
    fronts = ("python-package", "gearshift")
    targets: tuple[str, ...]
    match arguments:
        case ["bench", "layouts", *rest] if "--torch" in rest:
            _hand_over("bench.layouts", rest, environment=export_python)
        case ["bench", "layouts", *rest]:
            _hand_over("bench.layouts", rest)
        case ["bench", "arm", *rest]:
            _hand_over("bench.arm_loops", rest, ())
        case ["bench", "compiler", *rest]:
            _hand_over("bench.compiler", rest, (*fronts, "bench/compile_bench"))
        case ["bench", "decoders", *rest]:
            targets = (*fronts, "bench/memory_rate")
            _hand_over("bench.decoders", rest, targets, decoders_python)
        case ["bench", "export", *rest]:
            _hand_over("bench.export", rest, environment=_with_simplifier)
        case ["bench", "packages", *rest]:
            _hand_over("bench.packages", rest)
        case ["bench", "paddle", *rest]:
            _hand_over("bench.paddle", rest, environment=_with_peers)
        case ["bench", "report", *rest]:
            _hand_over("bench.tables", rest, ())
        case ["bench", "parallel", *rest]:
            _hand_over("bench.parallel", rest)
        case ["bench", *rest]:
            targets = (*fronts, "bench-tools")
            _hand_over("bench.time_models", rest, targets, _with_peers)
        case ["models", *rest]:
            _hand_over("bench.check_models", rest)
    options = _parse(arguments)
    match options.command:
        case "setup":
            say(f"all is set up; Python is {venv_python()}")
        case "build":
            build.configure_everything()
            build.compile_targets(*options.targets)
        case "demo":
            demo(options.model)
        case "gpu-bundle":
            make_bundle(options.python)
        case "test" if options.arm:
            return run_arm_tests(only_kernels=options.arm == "kernels")
        case "test":
            return run_sanitized_tests() if options.sanitize else run_tests()
        case "fuzz":
            return fuzz(options.targets, options.seconds)
        case "wheel":
            print(*build_distributions(), sep="\n")
        case "try-installs":
            try_installs(options.ways)
        case "lint":
            return lint(options.files)
    return True


def main() -> int:
    try:
        return 0 if _dispatch(sys.argv[1:]) else 1
    except DevError as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
