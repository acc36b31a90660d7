#!/usr/bin/env bash
# Runs Gearshift's GPU tests, compute-sanitizer and the benchmark, within eight
# minutes. It needs CUDA and PyTorch, and no network.
#
#   run.sh [RESULTS_FOLDER]
#
# $PYTHON is the Python that has PyTorch. Exit status: 0 all passed, 1 something
# failed, 77 there is no usable GPU.
set -uo pipefail

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
results=$(realpath -m "${1:-results}")
python=${PYTHON:-python3}
scratch=$(mktemp -d) || exit 1
trap 'rm -rf "$scratch"' EXIT

# cuDNN is often there only as one of PyTorch's packages.
wheels=$("$python" -c '
import glob, nvidia
print(*(f for p in nvidia.__path__ for f in glob.glob(p + "/*/lib")), sep=":")
' 2>/dev/null)
cuda=${CUDA_HOME:-/usr/local/cuda}
export LD_LIBRARY_PATH=$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}${wheels:+:$wheels}:$cuda/lib64
export PATH=$PATH:$cuda/bin
export GEARSHIFT_CUDA_CACHE=$scratch/kernels

"$here/gearshift" --version || exit 1
echo 'x: f32[4]; y = Neg(x)' >"$scratch/probe.getxt"
if ! reason=$("$here/gearshift" bench "$scratch/probe.getxt" --device cuda 2>&1 >/dev/null); then
  echo "There is no usable GPU, so nothing was tested."
  echo "$reason"
  exit 77
fi
mkdir -p "$results" || exit 1

failed=0
# stage NAME SECONDS COMMAND...
stage() {
  local name=$1 limit=$2 start=$SECONDS verdict=passed
  shift 2
  timeout --kill-after=2 "$limit" "$@" >"$results/$name.log" 2>&1
  case $? in
    0) ;;
    124 | 137) verdict="ran out of time" ;;
    *) verdict=FAILED ;;
  esac
  # GoogleTest succeeds when it skips a case, and when a filter matches none.
  if [[ $verdict == passed ]] &&
    grep -qE '^\[  SKIPPED \]|^\[  PASSED  \] 0 tests' "$results/$name.log"; then
    verdict="FAILED to run its cases"
  fi
  [[ $verdict == passed ]] || failed=1
  echo "$name: $verdict after $((SECONDS - start)) s; see $results/$name.log"
}

sanitize() {
  stage "$1" "$2" compute-sanitizer --tool "$1" --error-exitcode 1 \
    --report-api-errors no "$here/cuda_test" --gtest_filter="$3"
}

stage conformance 70 "$here/conformance_test" --gtest_filter='Cuda/*'
stage kernels 110 "$here/cuda_test" --gtest_filter='*/cuda*:CudaDeviceTest.*'
if command -v compute-sanitizer >/dev/null; then
  sanitize memcheck 60 '*/cuda_fp32_*:*/cuda_fp16_*'
  sanitize racecheck 40 '*/cuda_fp32_Sweep*:*/cuda_fp16_Layer_1?'
else
  echo "compute-sanitizer: FAILED, since it is not installed"
  failed=1
fi
stage benchmark 170 env PYTHONPATH="$here${PYTHONPATH:+:$PYTHONPATH}" \
  "$python" -m tools.gpu_bundle.benchmark --library "$here/libgearshift.so"
cat "$results/benchmark.log"
exit $failed
