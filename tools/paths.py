"""Where the checkout, its build and the downloads that outlive it are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
# Public Paddle and Ascend files, which are not part of the repository.
SAMPLES = Path(
    os.environ.get("GEARSHIFT_SAMPLES", ROOT.parent / "shared" / "samples")
)

# Shared by all of a user's checkouts. ./dev derives the same path.
CACHE = Path(
    os.environ.get("GEARSHIFT_CACHE") or Path.home() / ".cache" / "gearshift"
).absolute()
