"""Where the checkout, its build and the downloads that outlive it are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"

# Shared by all of a user's checkouts. ./dev derives the same path.
CACHE = Path(
    os.environ.get("GEARSHIFT_CACHE") or Path.home() / ".cache" / "gearshift"
).absolute()
