"""The file that `enable_profiling` asks for, with one event for each run."""

import json
import os
import threading
import time
from pathlib import Path


class Profile:
    def __init__(self, prefix: str) -> None:
        self.start_ns = time.time_ns()
        self._path = Path(f"{prefix}_{time.strftime('%Y-%m-%d_%H-%M-%S')}.json")
        self._events: list[dict[str, object]] = []

    def add(self, name: str, since_ns: int) -> None:
        """Records an event that ends now, in Chrome's format for traces."""
        self._events.append(
            {
                "cat": "Session",
                "name": name,
                "ph": "X",
                "pid": os.getpid(),
                "tid": threading.get_native_id(),
                "ts": (since_ns - self.start_ns) // 1000,
                "dur": (time.time_ns() - since_ns) // 1000,
                "args": {},
            }
        )

    def save(self) -> str:
        self._path.write_text(json.dumps(self._events))
        return str(self._path)
