"""Times several set-ups on the same prompt, in turns, and checks them."""

import itertools
import math
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import numpy as np

from bench.decoders.entry import Entry
from bench.decoders.results import Row, Timing
from bench.frozen import EngineError, FrozenProcess
from bench.results import Figure
from tools.models.inputs import Array

# Long enough that refilling the caches after another's turn costs little.
_SLICE_SECONDS = 0.5
_STEPS_IN_TURN = 7
_FEWEST_TURNS, _MOST_TURNS = 3, 12
# The cache's room for generated tokens, which is the same for every engine.
ROOM = 128
_MOST_STARTS = 5
# Distances between logits. Rounding activations alone can give the first, and
# unrelated logits are 1.4 apart.
_ALWAYS_CLOSE, _NEVER_CLOSE = 0.15, 1.0


@dataclass
class _Samples:
    """What has been measured of one entry. Times are in seconds."""

    entry: Entry
    version: str = ""
    starts: list[float] = field(default_factory=list)
    first_prefills: list[float] = field(default_factory=list)
    prefills: list[float] = field(default_factory=list)
    steps: list[float] = field(default_factory=list)
    # The length of the first sequence in the middle of each turn of steps.
    lengths: list[float] = field(default_factory=list)
    peak_mb: float = 0


_Field = Sequence[tuple[FrozenProcess, _Samples]]


def measure(row: Row, entries: Sequence[Entry], seconds: float) -> None:
    """Fills `row` in. Each phase repeats for about `seconds` an entry."""
    samples = [_Samples(entry) for entry in entries]
    budget = seconds * len(entries)
    try:
        with _started(samples, row.threads) as processes:
            _generate(processes, budget)
            for process, each in processes:
                each.peak_mb = process.peak_megabytes()
            answers = [process.call("answer") for process, _ in processes]
        if fault := wrong_answer(entries, answers):
            row.fault = fault
            return
        start = sum(each.starts[0] for each in samples)
        for _ in range(min(int(budget / start), _MOST_STARTS - 1)):
            with _started(samples, row.threads):
                pass
    except EngineError as error:
        row.fault = " ".join(str(error).split())
        return
    row.timings = [_summarize(each, row.memory_rate) for each in samples]


def in_slices(
    processes: Sequence[FrozenProcess],
    method: str,
    *arguments: Sequence[object],
) -> list[float]:
    """Calls `method` everywhere, and returns the seconds that each call ran.

    A long prompt takes many seconds, in which a shared machine's speed drifts.
    So the calls are frozen and thawed, and advance a slice at a time.
    """
    used = [0.0] * len(processes)
    waiting = list(range(len(processes)))
    is_first_slice = True
    while waiting:
        for i in list(waiting):
            begin = time.perf_counter()
            if is_first_slice:
                processes[i].send(method, *(each[i] for each in arguments))
            has_ended = processes[i].run_for(_SLICE_SECONDS)
            used[i] += time.perf_counter() - begin
            if has_ended:
                processes[i].receive()
                waiting.remove(i)
        is_first_slice = False
    return used


@contextmanager
def _started(samples: Sequence[_Samples], threads: int) -> Iterator[_Field]:
    """Fresh processes, which have each been timed to their first token."""
    with ExitStack() as stack:
        processes = [stack.enter_context(s.entry.launch()) for s in samples]
        for process, each in zip(processes, samples, strict=True):
            each.version = process.receive()
        room = [max(map(len, s.entry.prompts)) + ROOM for s in samples]
        loads = in_slices(processes, "load", [threads] * len(samples), room)
        prefills = in_slices(processes, "prefill")
        for each, load, prefill in zip(samples, loads, prefills, strict=True):
            each.starts.append(load + prefill)
            each.first_prefills.append(prefill)
        yield list(zip(processes, samples, strict=True))


def _generate(started: _Field, budget: float) -> None:
    """Decodes after the prompt, and begins again while there is time."""
    deadline = time.perf_counter() + 2 * budget
    _decode(started, budget)
    prefill = sum(each.first_prefills[0] for _, each in started)
    while time.perf_counter() + prefill < deadline:
        for process, _ in started:
            process.call("reset")
        used = in_slices([process for process, _ in started], "prefill")
        for (_, each), seconds in zip(started, used, strict=True):
            each.prefills.append(seconds)
        _decode(started, min(budget, deadline - time.perf_counter()))


def _decode(started: _Field, budget: float) -> None:
    """All take the same steps, so their caches are equally long."""
    deadline = time.perf_counter() + budget
    for turn in range(_MOST_TURNS):
        if turn >= _FEWEST_TURNS and time.perf_counter() > deadline:
            return
        first = turn % len(started)
        for process, each in (*started[first:], *started[:first]):
            each.steps.append(process.call("decode", _STEPS_IN_TURN))
            generated = (turn + 0.5) * (_STEPS_IN_TURN + 1)
            each.lengths.append(len(each.entry.prompts[0]) + generated)


def _summarize(samples: _Samples, memory_rate: float | None) -> Timing:
    entry, step = samples.entry, Figure.of(samples.steps)
    share = None
    if memory_rate and entry.weight_bytes:
        cache = entry.cache_bytes * statistics.median(samples.lengths)
        share = (entry.weight_bytes + cache) / step.median / 1e9 / memory_rate
    # A process's first prompt counts only if it is too long to repeat.
    prefill = statistics.median(samples.prefills or samples.first_prefills)
    others = (
        sum(map(len, entry.prompts)) / prefill,
        statistics.median(samples.starts) * 1e3,
        samples.peak_mb,
    )
    return Timing(
        *(entry.engine, entry.setup, samples.version, entry.role),
        *(len(entry.prompts) / step.median, step.spread, share),
        *(() if entry.decode_only else others),
    )


def wrong_answer(
    entries: Sequence[Entry], answers: Sequence[tuple[int, Array]]
) -> str:
    """What is wrong with the first tokens and their logits, if anything.

    Each engine rounds the weights in its own way. So the others may be twice
    as far from their nearest peer as the peers are from one another.
    """
    for entry, (token, logits) in zip(entries, answers, strict=True):
        if not np.isfinite(logits).all():
            return f"{entry} gives logits that are not finite"
        if logits.max() - logits[token] > 0.25 * logits.std():
            return f"{entry} chose the token {token}, against its logits"
    pairs = list(zip(entries, (logits for _, logits in answers), strict=True))
    peers = [logits for entry, logits in pairs if entry.role == "peer"]
    between = itertools.starmap(_distance, itertools.combinations(peers, 2))
    apart = max(between, default=0)
    if apart > _NEVER_CLOSE:
        return f"the peers' logits are {apart:.2f} apart"
    limit = min(max(2 * apart, _ALWAYS_CLOSE), _NEVER_CLOSE)
    for entry, logits in pairs:
        error = min((_distance(logits, peer) for peer in peers), default=0)
        if error > limit:
            return f"{entry} is off by {error:.2f}, over {limit:.2f}"
    return ""


def _distance(first: Array, second: Array) -> float:
    """The relative L2 distance, but for a shift, which changes no choice."""
    if first.shape != second.shape:
        return math.inf
    return float((first - second).std() / second.std())
