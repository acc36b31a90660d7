#!/usr/bin/env bash
# Tests and times Gearshift on a machine with a GPU. It needs no network.
#
#   run.sh RESULTS_FOLDER [tests] [gpu] [compile] [cpu]
#
# $PYTHON is the Python that has PyTorch. Exit status: 0 all passed, 1 something
# failed, 77 there is no usable GPU.
set -uo pipefail

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
python=${PYTHON:-python3}

# cuDNN and NCCL are often there only as PyTorch's packages.
wheels=$("$python" -c '
import glob, nvidia
print(*(f for p in nvidia.__path__ for f in glob.glob(p + "/*/lib")), sep=":")
' 2>/dev/null)
cuda=${CUDA_HOME:-/usr/local/cuda}
export LD_LIBRARY_PATH=$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}${wheels:+:$wheels}:$cuda/lib64
export PATH=$PATH:$cuda/bin
export PYTHONPATH=$here${PYTHONPATH:+:$PYTHONPATH}
export PYTHONUNBUFFERED=1 PYTHONSAFEPATH=1 ORT_DISABLE_TELEMETRY=1 HF_HUB_OFFLINE=1
exec "$python" -m tools.gpu_bundle "$@"
