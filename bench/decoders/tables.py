"""Renders the results in Markdown, and marks each target that is missed."""

from collections.abc import Iterator, Sequence

from bench.decoders.results import FIGURES, Cosines, Divergence, Row, Run
from bench.engines import US
from bench.report import table

# The least ratio to the best peer, by part and figure.
_TARGETS: dict[str, dict[str, float]] = {
    "speed": {"prefill": 1.3, "decode": 1.5, "first_token_ms": 1, "peak_mb": 1},
    "batch": {"decode": 2.5},
    "plain": {"prefill": 1, "decode": 1},
}
# Decoding at this share of the memory's rate meets its target at any ratio.
_ENOUGH_OF_MEMORY_RATE = 0.85
_LEAST_COSINE = 0.995
_HEADINGS = {
    "speed": "Generation, against the best peer at each figure",
    "batch": "Four sequences of different lengths, against one",
    "plain": "Plain runs with the cache fed by hand, against ONNX Runtime",
}
_TITLES = {
    "prefill": "Prefill",
    "decode": "Decode",
    "first_token_ms": "File to first token",
    "peak_mb": "Peak memory",
}
_KEYS = ("Model", "Bits", "Threads", "Prompt")
_NONE = "-"


def is_met(row: Row, figure: str) -> bool:
    share = row.subject and row.subject.memory_share
    if figure == "decode" and share and share >= _ENOUGH_OF_MEMORY_RATE:
        return True
    return (row.ratio(figure) or 0) >= _TARGETS[row.part][figure]


def progress_line(row: Row) -> str:
    ratios = (
        f"{_TITLES[figure].lower()} {_ratio(row, figure)}"
        for figure in _TARGETS[row.part]
    )
    return f"{row.part}, {row}: {row.fault or ', '.join(ratios)}"


def markdown(run: Run) -> str:
    return "\n\n".join(_sections(run))


def _sections(run: Run) -> Iterator[str]:
    versions = {t.engine: t.version for r in run.rows for t in r.timings}
    engines = [f"{engine} {version}" for engine, version in versions.items()]
    yield f"{'; '.join([run.machine, *engines])}."
    yield "A ratio above 1 is a lead, and * marks a missed target."
    for part, heading in _HEADINGS.items():
        if rows := [row for row in run.rows if row.part == part]:
            yield f"## {heading}"
            yield _ratios(part, rows)
            yield _figures(rows)
    if run.divergences or run.minilm:
        yield "## Distance from the float model"
    if run.divergences:
        yield _divergences(run.divergences)
    if run.minilm:
        yield _cosines(run.minilm)
    faults = [f"{row}: {row.fault}" for row in run.rows if row.fault]
    if faults := faults + run.faults:
        yield "## Faults"
        yield "\n".join(f"- {fault}" for fault in faults)


def _text(value: float | None, form: str) -> str:
    return _NONE if value is None else format(value, form)


def _ratio(row: Row, figure: str) -> str:
    if (ratio := row.ratio(figure)) is None:
        return _NONE
    return f"{ratio:.2f}x{'' if is_met(row, figure) else ' *'}"


def _key(row: Row) -> list[object]:
    return [row.model, row.bits, row.threads, row.prompt]


def _ratios(part: str, rows: Sequence[Row]) -> str:
    targets = _TARGETS[part]
    titles = [f"{_TITLES[f]} ({least:g}x)" for f, least in targets.items()]
    lines = [[*_key(row), *(_ratio(row, f) for f in targets)] for row in rows]
    if part == "speed":
        titles += ["Share of the memory's rate", "That rate, GB/s"]
        for line, row in zip(lines, rows, strict=True):
            share = row.subject.memory_share if row.subject else None
            line += [_text(share, ".0%"), _text(row.memory_rate, ".1f")]
    return table([*_KEYS, *titles], lines)


def _figures(rows: Sequence[Row]) -> str:
    units = ("tokens/s", "tokens/s", "ms", "MB")
    titles = (f"{_TITLES[f]}, {u}" for f, u in zip(FIGURES, units, strict=True))
    lines = (
        [
            *_key(row),
            f"{each.engine} ({each.setup})",
            _text(each.prefill, ".0f"),
            f"{each.decode:.1f} ± {each.decode_spread:.0%}",
            _text(each.first_token_ms, ".0f"),
            _text(each.peak_mb, ".0f"),
            _text(each.memory_share, ".0%"),
        ]
        for row in rows
        for each in row.timings
    )
    share = "Share of the memory's rate"
    return table([*_KEYS, "Engine", *titles, share], lines)


def _divergences(found: Sequence[Divergence]) -> str:
    peers = {(d.model, d.bits): d for d in found if d.engine != US}
    lines = []
    for each in found:
        peer = peers[each.model, each.bits]
        # A file's headers and tables must not decide this.
        is_larger = each.bits_per_weight > 1.01 * peer.bits_per_weight
        is_further = each.kl > peer.kl
        lines.append(
            [
                each.model,
                f"{each.engine} ({each.setup})",
                f"{each.bits_per_weight:.2f}{' *' * is_larger}",
                f"{each.kl:.5f} ± {each.kl_error:.5f}{' *' * is_further}",
                f"{each.same_top:.1%}",
            ]
        )
    titles = ("Bits a weight, whole file", "KL divergence", "Same top token")
    return table(["Model", "Engine", *titles], lines)


def _cosines(found: Cosines) -> str:
    return (
        f"MiniLM in int8, over {found.sentences} sentences: the mean cosine to "
        f"float32 is {found.mean:.5f}, and the least is {found.least:.5f}"
        f"{' *' * (found.least < _LEAST_COSINE)}."
    )
