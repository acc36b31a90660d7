"""What ./dev bench decoders measures, and its JSON form."""

import json
from dataclasses import asdict, dataclass, field
from typing import Literal

# The ratios set the subject against the best peer. An aside is only shown.
Role = Literal["subject", "peer", "aside"]


@dataclass(frozen=True)
class Timing:
    """Medians for one set-up. Rates are in tokens a second."""

    engine: str
    setup: str
    version: str
    role: Role
    decode: float
    # Half the distance between the turns' quartiles, as a share of the median.
    decode_spread: float
    # The bytes that decoding reads a second, over the memory's measured rate.
    memory_share: float | None = None
    # These are missing for a set-up that is timed on decoding alone.
    prefill: float | None = None
    first_token_ms: float | None = None
    peak_mb: float | None = None


# For each figure, whether more is better.
FIGURES = {
    "prefill": True,
    "decode": True,
    "first_token_ms": False,
    "peak_mb": False,
}


@dataclass
class Row:
    part: str
    model: str
    bits: int
    threads: int
    prompt: int
    # In GB/s, measured just before the row.
    memory_rate: float | None = None
    timings: list[Timing] = field(default_factory=list)
    # Why the row has no timings.
    fault: str = ""

    def __str__(self) -> str:
        return (
            f"{self.model}, {self.bits} bits, threads {self.threads}, "
            f"prompt {self.prompt}"
        )

    @property
    def subject(self) -> Timing | None:
        return next((t for t in self.timings if t.role == "subject"), None)

    def ratio(self, figure: str) -> float | None:
        """Against the peer that is best at `figure`. Above 1 is a lead."""
        ours: float | None = getattr(self.subject, figure, None)
        values = (getattr(t, figure) for t in self.timings if t.role == "peer")
        peers: list[float] = [each for each in values if each is not None]
        if ours is None or not peers:
            return None
        return ours / max(peers) if FIGURES[figure] else min(peers) / ours


@dataclass(frozen=True)
class Divergence:
    """How far a quantised model's predictions are from the float model's."""

    model: str
    bits: int
    engine: str
    setup: str
    # The size of the whole file, over the number of the model's parameters.
    bits_per_weight: float
    # The mean over tokens, in nats, and its standard error.
    kl: float
    kl_error: float
    # The share of tokens at which both models prefer the same next one.
    same_top: float


@dataclass(frozen=True)
class Cosines:
    """Between MiniLM's sentence embeddings in int8 and in float32."""

    sentences: int
    mean: float
    least: float


@dataclass
class Run:
    machine: str
    rows: list[Row] = field(default_factory=list)
    divergences: list[Divergence] = field(default_factory=list)
    minilm: Cosines | None = None
    faults: list[str] = field(default_factory=list)

    def to_json(self) -> str:
        rows = [
            asdict(row) | {"ratios": {f: row.ratio(f) for f in FIGURES}}
            for row in self.rows
        ]
        return json.dumps(asdict(self) | {"rows": rows}, indent=2)
