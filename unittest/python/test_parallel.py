"""Parallel runs under mpirun, from the command line, C and Python."""

import json
import os
import shlex
import subprocess
import sys
import textwrap

import gearshift
import numpy as np
import pytest
from prerequisites import require_model, without_gpu

from tools.models.compare import relative_error
from tools.ranks import mpirun

CONVOLUTION = """
x: f32[100,64,256,256]
w = f32[16,64,20,20] {...}
y = Conv(x, w, f32[16] {...}, pads=[4,4,4,4], strides=[3,3])
return y
"""

C_PROGRAM = r"""
#include <gearshift/c_api.h>
#include <stdio.h>

#define TRY(call) \
  if ((status = (call)) != NULL) return puts(GsStatusMessage(status)), 1

int main(int argc, char** argv) {
  GsCompileOptions options = GS_COMPILE_OPTIONS_INIT;
  const float rows[] = {1, 2, 3};
  const int64_t dims[] = {3, 1};
  GsStatus* status; GsGraph* graph; GsModel* model; GsSession* session;
  GsTensor *x, *y;
  int32_t rank, ranks;
  void* data; size_t size;
  options.parallel = argv[argc - 1];
  TRY(GsGraphLoad(argv[1], &graph));
  TRY(GsGraphCompile(graph, &options, &model));
  TRY(GsModelGetRank(model, &rank, &ranks));
  TRY(GsSessionCreate(model, &session));
  TRY(GsTensorCreate(GS_FLOAT32, dims, 2, rows, sizeof(rows), &x));
  GsInput input = {"x", x};
  TRY(GsSessionRun(session, &input, rank == 0, NULL, &y, 1));
  TRY(GsTensorGetData(y, &data, &size));
  printf("%d/%d:%g\n", rank, ranks, ((float*)data)[5]);
  return 0;
}
"""

# Runs in a network of its own, makes a second one, and joins them by a cable.
# mpirun reaches the second through `enter`, in the place of ssh.
TWO_NETWORKS = """
set -e
unshare --net --uts sh -c 'hostname far; echo $$ >far; exec sleep 600' \\
  >&- 2>&- &
trap "kill $!" EXIT
until [ -s far ]; do kill -0 $!; sleep 0.05; done
ip link add near type veth peer name far netns $!
ip link set lo up; ip address add 10.0.0.1/24 dev near; ip link set near up
nsenter -t $! --net sh -ec \
  'ip link set lo up; ip address add 10.0.0.2/24 dev far; ip link set far up'
printf '#!/bin/sh\\nshift; exec nsenter -t %s --net --uts sh -c "$*"\\n' $! \\
  >enter
chmod +x enter
printf '10.0.0.1 slots=1\\n10.0.0.2 slots=1\\n' >hosts
"$@" >&2
ip -json -statistics link show near
"""


@pytest.fixture
def job(build_dir, source_dir):
    """Runs `mpirun ARGS...`; a hang fails the test."""
    search = os.pathsep.join([str(build_dir / "python"), str(source_dir)])

    def run(*args, succeeds=True, **variables):
        done = subprocess.run(
            mpirun("--timeout", 240, *args),
            env={**os.environ, "PYTHONPATH": search, **variables},
            capture_output=True,
            text=True,
            check=False,
        )
        assert "time limit" not in done.stdout + done.stderr
        assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def python_job(job):
    def run(ranks, program, *args, **options):
        code = "import gearshift, numpy as np, sys\n" + textwrap.dedent(program)
        return job("-n", ranks, sys.executable, "-c", code, *args, **options)

    return run


def save_layers(path, width=64, seed=0, layers=2):
    rng = np.random.default_rng(seed)
    builder = gearshift.Builder()
    x = builder.input("x", "float32", ["batch", width])
    for _ in range(layers):
        weight = rng.standard_normal((width, width), np.float32) / width**0.5
        product = builder.op("MatMul", x, builder.constant(weight))
        x = builder.op("Tanh", product)
    builder.output("y", x)
    builder.build().save(path)
    return path


@pytest.fixture
def small(tmp_path):
    """A model, a file of 1001 rows for it, and the answer."""
    model = save_layers(tmp_path / "model.ge")
    x = np.random.default_rng(1).standard_normal((1001, 64), np.float32)
    np.save(tmp_path / "x.npy", x)
    answer = gearshift.load(model).compile(threads=1).run({"x": x})["y"]
    return model, tmp_path / "x.npy", answer


def assert_holds(folder, answer):
    assert relative_error([np.load(folder / "output_0.npy")], [answer]) < 1e-4


def shard(cli, model, policy, ranks, rank, *more):
    flags = ("--parallel", policy, "--ranks", ranks, "--rank", rank)
    return cli("shard", model, *flags, *more).stdout


@without_gpu
def test_auto_tells_each_rank_that_it_runs_on_the_cpu(python_job, small):
    program = """
        model = gearshift.load(sys.argv[1]).compile(
            "auto", precision="fp16", parallel="data"
        )
        assert "running on the CPU" in model.notes[0]
        assert "using fp32" in model.notes[1]
    """
    assert python_job(2, program, small[0]).stderr.count("RuntimeWarning") == 4


def test_a_parallel_model_refuses_state(python_job, small):
    program = """
        model = gearshift.load(sys.argv[1]).compile(parallel="data")
        for make in (gearshift.Session, gearshift.Generator):
            try:
                make(model)
            except gearshift.Error as error:
                sys.stdout.write(f"{error}\\n")
    """
    refusal = "state in a session is not available for a parallel model"
    assert python_job(2, program, small[0]).stdout.count(refusal) == 4


def test_shard_describes_a_convolution_without_its_weights(cli, tmp_path):
    model = tmp_path / "conv.getxt"
    model.write_text(CONVOLUTION)
    report = json.loads(shard(cli, model, "model", 8, 3, "--json"))
    [node] = report["nodes"]
    assert {name: blob["shape"] for name, blob in node["blobs"].items()} == {
        "out": [100, 2, 82, 82],
        "col_buf": [100, 6724, 25600],
        "weight": [2, 25600],
        "bias": [2],
        "bias_multiplier": [6724],
    }
    assert report["weight_bytes"] == 2 * 25601 * 4
    assert report["bytes_received"] == 400 * (64 * 256 * 256 + 14 * 6724)
    assert "[100,16,82,82]" in shard(cli, model, "data", 1, 0)
    assert "[33,6724,25600]" in shard(cli, model, "data", 3, 1)


def test_shard_binds_symbols_or_keeps_them(cli, small):
    def received(*more):
        report = shard(cli, small[0], "data", 4, 2, "--json", *more)
        return json.loads(report)["bytes_received"]

    assert received("--shape", "10x64") == (2 + 8) * 256
    assert received("--shape", "batch=10") == (2 + 8) * 256
    assert "batch" in received()


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--parallel pipeline --ranks 2", 2, "expected data or model"),
        ("--parallel data --ranks 0", 2, "--ranks: expected 1 to"),
        ("--parallel data --ranks 2 --rank 2", 2, "expected 0 to 1, got 2"),
        ("--parallel data --ranks 2 --shape 4x5", 1, "got [4,5]"),
    ],
)
def test_shard_refuses_wrong_flags(cli, small, flags, status, message):
    done = cli("shard", small[0], *flags.split(), status=status)
    assert message in done.stderr


def test_only_the_module_links_mpi(cli, cli_path, library_path):
    linked = subprocess.check_output(["ldd", cli_path, library_path], text=True)
    assert "libmpi" not in linked
    assert "mpi" in cli("--version").stdout.partition("modules:")[2]


def test_a_missing_module_is_named(cli_path, small, tmp_path):
    alone = tmp_path / "gearshift"
    alone.write_bytes(cli_path.read_bytes())
    alone.chmod(0o755)
    command = [alone, "run", small[0], "--parallel", "data", "-o", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "needs MPI: cannot load the module mpi" in done.stderr


@pytest.mark.parametrize(("policy", "ranks"), [("data", 4), ("model", 3)])
def test_rank_0_alone_reads_and_writes(job, cli_path, small, policy, ranks):
    model, x, answer = small
    run = (cli_path, "run", model, "--parallel", policy)
    out, unused = model.with_name("out"), model.with_name("unused")
    done = job(
        *("-n", 1, *run, "-i", x, "-o", out, ":"),
        *("-n", ranks - 1, *run, "-i", "missing.npy", "-o", unused),
    )
    assert_holds(out, answer)
    assert done.stdout.count("output_0.npy") == 1
    assert not unused.exists()


@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_the_cpp_suite_passes_over_mpi(job, build_dir, ranks):
    suite = build_dir / "unittest" / "parallel_test"
    done = job(
        *("-n", ranks, suite, "--gtest_filter=ParallelTest.*:FailureTest.*"),
        LD_LIBRARY_PATH=f"{build_dir}:{os.environ.get('LD_LIBRARY_PATH', '')}",
    )
    assert done.stdout.count("[  PASSED  ]") == ranks


@pytest.mark.parametrize("policy", ["data", "model"])
def test_a_c_program_runs_on_two_ranks(
    job, library_path, source_dir, tmp_path, policy
):
    model, source = tmp_path / "model.getxt", tmp_path / "ranks.c"
    model.write_text("x: f32[n,1]; y = MatMul(x, f32[1,2] {2,5}); return y")
    source.write_text(C_PROGRAM)
    program = tmp_path / "ranks"
    flags = (f"-I{source_dir}/api/include", f"-Wl,-rpath,{library_path.parent}")
    subprocess.check_call(["cc", source, library_path, *flags, "-o", program])
    printed = job("-n", 2, program, model, policy).stdout
    assert sorted(printed.split()) == ["0/2:15", "1/2:15"]


# Five rows divide unevenly, and one leaves ranks without any.
@pytest.mark.parametrize("ranks", [2, 3, 4])
@pytest.mark.parametrize("name", ["minilm", "resnet50"])
def test_real_models_match_the_whole_run(python_job, tmp_path, name, ranks):
    model = require_model(name)
    whole = gearshift.load(model.path).compile(threads=1)
    for batch in (5, 1):
        outputs = whole.run(model.feeds({"batch": batch, "tokens": 19}))
        np.savez(tmp_path / f"{batch}.npz", **outputs)
    program = """
        from tools.models import catalogue
        from tools.models.compare import relative_error
        source = catalogue.find(sys.argv[1])
        for policy in ("data", "model"):
            model = gearshift.load(source.path).compile(parallel=policy)
            for batch in (5, 1):
                feeds = source.feeds({"batch": batch, "tokens": 19})
                outputs = model.run(feeds if model.rank == 0 else {})
                expected = np.load(f"{sys.argv[2]}/{batch}.npz")
                pair = [*outputs.values()], [*expected.values()]
                error = relative_error(*pair)
                sys.stdout.write(f"{error}\\n")
    """
    errors = python_job(ranks, program, name, tmp_path).stdout.split()
    assert len(errors) == 4 * ranks
    assert max(map(float, errors)) < 1e-4


def test_a_rank_keeps_only_its_share_of_a_ge_file(python_job, tmp_path):
    model = save_layers(tmp_path / "wide.ge", width=2048, layers=8)
    program = """
        from mmap import PAGESIZE
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * PAGESIZE
        gearshift.load(b"x: f32[1]; return x").compile(parallel="data")
        before = resident()
        graph = gearshift.load(sys.argv[1])
        model = graph.compile(parallel="model")
        model.run({"x": np.ones((1, 2048), np.float32)})
        sys.stdout.write(f"{resident() - before}\\n")
    """
    grown = list(map(int, python_job(2, program, model).stdout.split()))
    assert len(grown) == 2
    assert max(grown) < 0.6 * model.stat().st_size


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("other.ge", "rank 1 holds another model than rank 0"),
        ("missing.ge", "rank 1 has exited"),
    ],
)
def test_a_rank_with_another_model_ends_the_job(
    job, cli_path, small, tmp_path, other, message
):
    model, x, _ = small
    save_layers(tmp_path / "other.ge", seed=1)
    flags = ("--parallel", "model", "-i", x, "-o", tmp_path / "out")
    done = job(
        *("-n", 1, cli_path, "run", model, *flags, ":"),
        *("-n", 1, cli_path, "run", tmp_path / other, *flags),
        succeeds=False,
    )
    assert message in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("fate", "message"),
    [
        ("sys.exit(0)", "rank 1 has exited"),
        ("raise KeyError('its own fault')", "its own fault"),
        ("os.kill(os.getpid(), 9)", "signal 9"),
    ],
)
def test_a_rank_that_goes_ends_the_job(python_job, small, fate, message):
    program = f"""
        import os
        model = gearshift.load(sys.argv[1]).compile(parallel="data")
        if model.rank == 1:
            {fate}
        model.run({{"x": np.load(sys.argv[2])}})
    """
    done = python_job(3, program, *small[:2], succeeds=False)
    assert message in done.stdout + done.stderr


def test_only_the_main_thread_may_run_if_mpi_has_no_threads(python_job, small):
    program = """
        import concurrent.futures, ctypes, ctypes.util
        mpi = ctypes.CDLL(ctypes.util.find_library("mpi"), ctypes.RTLD_GLOBAL)
        mpi.MPI_Init(None, None)
        model = gearshift.load(sys.argv[1]).compile(parallel="data")
        inputs = {"x": np.load(sys.argv[2])}
        with concurrent.futures.ThreadPoolExecutor() as pool:
            print(pool.submit(model.run, inputs).exception())
        model.run(inputs)
        mpi.MPI_Finalize()
    """
    done = python_job(2, program, *small[:2])
    assert done.stdout.count("only from the thread that started it") == 2


def test_a_forked_child_of_a_rank_gets_an_error(python_job, small):
    program = """
        import os
        model = gearshift.load(sys.argv[1]).compile(parallel="data")
        if os.fork() == 0:
            try:
                model.run({})
            except gearshift.Error as error:
                os._exit(int("forked child" not in str(error)))
        assert os.wait()[1] == 0
        print(len(model.run({"x": np.load(sys.argv[2])})), "outputs")
    """
    assert "outputs" in python_job(2, program, *small[:2]).stdout


def test_a_run_crosses_tcp_between_two_networks(cli_path, small, tmp_path):
    isolate = ["unshare", "--net", "--uts"]
    if os.geteuid() != 0:
        isolate.append("--map-root-user")
    probe = subprocess.run(
        [*isolate, *shlex.split("ip link add near type veth peer name far")],
        capture_output=True,
        text=True,
        check=False,
    )
    if probe.returncode != 0:
        pytest.skip(f"network namespaces cannot be made: {probe.stderr}")
    model, x, answer = small
    command = mpirun(
        *("--timeout", 120, "--hostfile", "hosts", "-n", 2),
        *("--mca", "plm_rsh_agent", tmp_path / "enter"),
        *("--mca", "pml", "ob1", "--mca", "btl", "tcp,self"),
        *(cli_path, "run", model, "--parallel", "model", "-i", x, "-o", "out"),
    )
    done = subprocess.run(
        [*isolate, "sh", "-c", TWO_NETWORKS, "sh", *command],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=240,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert_holds(tmp_path / "out", answer)
    # The input went out, and half the answer at least came back.
    [cable] = json.loads(done.stdout)
    assert cable["stats64"]["tx"]["bytes"] > answer.nbytes
    assert cable["stats64"]["rx"]["bytes"] > answer.nbytes / 2
