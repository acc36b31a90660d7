"""The `gearshift` command, whose program lies beside the extension."""

import os
import sys
from pathlib import Path

from gearshift import _native


def main() -> None:
    program = Path(_native.__file__).resolve().with_name("gearshift-command")
    os.execv(program, ["gearshift", *sys.argv[1:]])


if __name__ == "__main__":
    main()
