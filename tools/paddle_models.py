"""The Paddle sample models, and Paddle's own engine to run them with."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tools.models.inputs import Array
from tools.paths import SAMPLES
from tools.process import DevError


def sample(name: str) -> Path:
    """The folder of a sample model. None is part of the repository."""
    folder = SAMPLES / "paddle" / name
    if not folder.is_dir():
        raise DevError(f"{folder} is missing; GEARSHIFT_SAMPLES may say where")
    return folder


def program_in(folder: Path) -> Path:
    patterns = ("__model__", "*.pdmodel", "*.json")
    return next(path for each in patterns for path in folder.glob(each))


def predictor(
    inference: Any,
    program: Path,
    threads: int,
    optimized: bool = True,
    new_executor: bool = False,
) -> Callable[[dict[str, Array]], list[Array]]:
    """Loads a model into the module `paddle.inference`.

    If `optimized`, with its passes and oneDNN; else with its plain kernels.
    """
    if program.name == "__model__":
        config = inference.Config(str(program.parent))
    else:
        parameters = program.with_suffix(".pdiparams")
        config = inference.Config(str(program), str(parameters))
    config.disable_glog_info()
    config.set_cpu_math_library_num_threads(threads)
    config.switch_ir_optim(optimized)
    if optimized:
        config.enable_onednn()
    else:
        config.disable_onednn()
    if new_executor:
        config.enable_new_ir()
        config.enable_new_executor()
    engine = inference.create_predictor(config)
    inputs = {n: engine.get_input_handle(n) for n in engine.get_input_names()}
    outputs = [engine.get_output_handle(n) for n in engine.get_output_names()]

    def run(feeds: dict[str, Array]) -> list[Array]:
        for name, handle in inputs.items():
            handle.copy_from_cpu(feeds[name])
        engine.run()
        return [handle.copy_to_cpu() for handle in outputs]

    return run
