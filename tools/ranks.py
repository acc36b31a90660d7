"""Starting MPI ranks on this machine, for the tests and the benchmark."""

import shutil

# Debian's plain `mpirun` may stand for another MPI.
MPIRUN = shutil.which("mpirun.openmpi") or shutil.which("mpirun")


def mpirun(*arguments: object) -> list[str]:
    """A command that also works as root, and with more ranks than cores."""
    return [
        MPIRUN or "mpirun",
        *("--allow-run-as-root", "--oversubscribe", "--bind-to", "none"),
        *("--mca", "mpi_yield_when_idle", "1"),
        *map(str, arguments),
    ]
