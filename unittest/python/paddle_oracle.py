"""Runs in Paddle's environment, and gives Paddle's answers.

Usage: paddle_oracle.py JOBS ANSWERS, both pickles. A job is a program's path,
a list of feeds and, where Paddle is to write that program first, a Python
expression over the feeds. An answer is the outputs for each, or an error text.
"""

import pickle
import re
import sys
from pathlib import Path

import numpy as np
import paddle
import paddle.inference

from tools.paddle_models import predictor


def _export(program, feeds, expression, free_axes):
    static = paddle.static
    main, startup = static.Program(), static.Program()
    with static.program_guard(main, startup):
        inputs = {
            name: static.data(
                name,
                [
                    -1 if name == "x" and axis in free_axes else extent
                    for axis, extent in enumerate(array.shape)
                ],
                array.dtype.name,
            )
            for name, array in feeds.items()
            if re.search(rf"\b{name}\b", expression)
        }
        names = {"np": np, "P": paddle, "F": paddle.nn.functional}
        results = eval(expression, names | inputs)
        results = paddle.utils.flatten(results)
        # Paddle's engine refuses a model without parameters.
        extra = 2 * static.create_parameter([2], "float32")
    static.Executor().run(startup)
    static.save_inference_model(
        str(program.with_suffix("")),
        list(inputs.values()),
        [*results, extra],
        static.Executor(),
        program=main,
    )


def _answer(program, all_feeds, *source):
    try:
        if source:
            _export(program, all_feeds[0], *source)
        run = predictor(paddle.inference, program, 1, optimized=False)
        return [run(feeds) for feeds in all_feeds]
    except Exception as error:
        return str(error)[-600:]


if __name__ == "__main__":
    paddle.enable_static()
    jobs = pickle.loads(Path(sys.argv[1]).read_bytes())
    answers = {key: _answer(*job) for key, job in jobs.items()}
    Path(sys.argv[2]).write_bytes(pickle.dumps(answers))
