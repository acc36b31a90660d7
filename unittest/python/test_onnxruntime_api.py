"""gearshift.onnxruntime beside the real package.

A test with the fixture `ort` runs on both, so ONNX Runtime vouches for it.
"""

import dataclasses
import importlib
import json
import threading
from pathlib import Path

import gearshift.onnxruntime as ours
import numpy as np
import onnx
import onnxruntime as real
import pytest
from onnx import TensorProto, helper
from onnx_nodes import floats
from onnx_testing import assert_close, parse
from prerequisites import without_gpu

each = pytest.mark.parametrize
X = floats(2, 3)
CPU = "CPUExecutionProvider"


def _affine():
    model = parse(
        """g (float[N,3] x, float[3] w = {1, 2, 3})
        => (float[N,3] y, int64[?] s) { y = Mul(x, w) s = Shape(x) }"""
    )
    model.producer_name, model.domain, model.model_version = "maker", "org", 7
    model.doc_string, model.graph.doc_string = "about", "inner"
    del model.opset_import[1:]  # The real back end refuses other domains.
    helper.set_model_props(model, {"character": "a\nb", "doc_string": "own"})
    return model.SerializeToString()


AFFINE = _affine()
ENDLESS = parse(
    """g (float[1] x) => (float[1] y) <int64 n = {100000000000}> {
      y = Loop(n, , x) <body = b (int64 i, bool c, float[1] v)
        => (bool d, float[1] u) { d = Identity(c) u = Sin(v) }> }"""
).SerializeToString()


@pytest.fixture(params=[ours, real], ids=["ours", "real"])
def ort(request):
    return request.param


@pytest.fixture
def errors(ort):
    return importlib.import_module(
        f"{ort.__name__}.capi.onnxruntime_pybind11_state"
    )


@pytest.fixture
def session(ort):
    return ort.InferenceSession(AFFINE)


def test_outputs_come_by_name_in_the_order_asked(session):
    y, s = X * np.float32([1, 2, 3]), np.int64([2, 3])
    for names, want in ((None, [y, s]), ([], [y, s]), (["s", "y"], [s, y])):
        assert_close(session.run(names, {"x": X}), want)
    assert_close(session.run(["y"], input_feed={"x": X, "w": X[0]}), [X * X[0]])


def test_outputs_are_the_callers_own(session):
    first = session.run(None, {"x": X})[0]
    first[0] = 9
    session.run(None, {"x": -X})
    assert_close(first, np.float32([[9, 9, 9], X[1] * [1, 2, 3]]))


def test_inputs_may_be_lists_views_and_values(ort, session):
    want = session.run(["y"], {"x": X})
    wide = np.repeat(X, 2, axis=1)
    for x in (
        X.tolist(),
        wide[:, ::2],
        np.asfortranarray(X),
        ort.OrtValue.ortvalue_from_numpy(X),
    ):
        assert_close(session.run(["y"], {"x": x}), want)


@each(
    ("element", "values", "want"),
    [
        ("int64", [1.5, 2.0], np.int64([1, 2])),
        ("bool", [1, 0], np.bool_([True, False])),
        ("float", ["1.5", None], np.float32([1.5, np.nan])),
    ],
)
def test_a_list_is_cast_to_the_inputs_type(ort, element, values, want):
    model = parse(f"g ({element}[2] x) => (y) {{ y = Identity(x) }}")
    session = ort.InferenceSession(model.SerializeToString())
    for options in (None, ort.RunOptions()):
        (got,) = session.run(None, {"x": values}, options)
        np.testing.assert_array_equal(got, want, strict=True)


def test_none_under_an_unknown_name_is_skipped(session):
    assert len(session.run(None, {"x": X, "mask": None})) == 2


def test_changing_a_description_leaves_the_session_alone(session):
    (x,) = session.get_inputs()
    x.shape[0] = 1
    session.get_modelmeta().custom_metadata_map.clear()
    assert str(x) == "NodeArg(name='x', type='tensor(float)', shape=['N', 3])"
    assert x in set(session.get_inputs())
    assert session.get_modelmeta().custom_metadata_map


def test_the_private_names_that_packages_read(session):
    assert session._inputs_meta[0].name == "x"
    assert session._outputs_meta[1].name == "s"
    assert session._model_meta.graph_name == "g"
    assert session._providers == session.get_providers()


@each(
    ("providers", "options"),
    [
        (CPU, None),
        ([CPU], []),
        ([CPU], {"device_id": 0}),
        ([CPU], [None]),
        ([], [{}]),
        (None, [{}]),
        ([None], None),
        ([[CPU]], None),
        ([(CPU, None)], None),
        ([(CPU, {"arena_extend_strategy": "kSameAsRequested"})], None),
    ],
)
@pytest.mark.filterwarnings("ignore:.*provider")
def test_odd_providers_mean_the_cpu(ort, providers, options):
    session = ort.InferenceSession(AFFINE, None, providers, options)
    assert session.get_provider_options() == {CPU: {}}
    session.get_provider_options().clear()
    assert session.get_providers() == [CPU]


def test_setting_malformed_providers_is_a_value_error(session):
    with pytest.raises(ValueError, match="strings or"):
        session.set_providers([None])


def test_wrong_options_are_noticed(ort):
    with pytest.raises(TypeError):
        ort.InferenceSession(AFFINE, [CPU])
    with pytest.raises(AttributeError):
        ort.SessionOptions().intra_op_threads = 1


def test_an_enum_prints_its_name_and_is_true(ort):
    level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    assert level
    assert f"{level}" == str(level) == "GraphOptimizationLevel.ORT_DISABLE_ALL"


def test_a_binding_refuses_a_null_address(session):
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    with pytest.raises(RuntimeError, match="Pointer to data memory"):
        binding.bind_output("s", "cpu", 0, np.int64, [2], 0)
    binding.bind_output("s")
    session.run_with_iobinding(binding)
    assert binding.get_outputs_as_ortvaluevector()[0].shape() == [2]


def test_a_failed_run_of_a_binding_is_a_runtime_error(session):
    binding = session.io_binding()
    binding.bind_output("y")
    with pytest.raises(RuntimeError, match="Error in execution"):
        session.run_with_iobinding(binding)


def test_values_take_a_vendor_and_a_memory_info(ort, errors):
    value = ort.OrtValue.ortvalue_from_numpy(X, "cpu", 0, vendor_id=-1)
    info = errors.OrtMemoryInfo(
        "Cpu",
        errors.OrtAllocatorType.ORT_DEVICE_ALLOCATOR,
        0,
        errors.OrtMemType.DEFAULT,
    )
    assert isinstance(info, ort.OrtMemoryInfo)
    assert value.device_name() == "cpu"
    value = ours.OrtValue.ortvalue_from_shape_and_type([2], 1, memory_info=info)
    assert value.device_name() == "cpu"


def test_the_package_names_itself(ort):
    assert (ort.package_name, ort.version) == ("onnxruntime", ort.__version__)


def test_the_backend_takes_inputs_by_position(ort):
    backend = importlib.import_module(f"{ort.__name__}.backend")
    want = [X * np.float32([1, 2, 3]), np.int64([2, 3])]
    assert backend.supports_device("CPU")
    assert_close(backend.prepare(AFFINE, "CPU").run([X]), want)
    assert_close(backend.run(onnx.load_from_string(AFFINE), X), want)


@each("form", [str, Path])
def test_a_subclass_loads_from_a_path(ort, form, tmp_path):
    class Named(ort.InferenceSession):
        def __init__(self, path):
            super().__init__(path, providers=["CPUExecutionProvider"])
            self.names = [output.name for output in self.get_outputs()]

    path = tmp_path / "model.bin"
    path.write_bytes(AFFINE)
    session = Named(form(path))
    assert (session.names, session._model_path) == (["y", "s"], str(path))


def _of_many_types():
    element = helper.make_tensor_type_proto(TensorProto.FLOAT, [2])
    names = ("FLOAT16", "DOUBLE", "UINT8", "BOOL", "STRING", "BFLOAT16")
    types = [
        helper.make_tensor_type_proto(
            getattr(TensorProto, name), ["a b", None, 4]
        )
        for name in names
    ]
    types += [
        helper.make_tensor_type_proto(TensorProto.INT64, []),
        helper.make_tensor_type_proto(TensorProto.INT32, None),
        helper.make_sequence_type_proto(element),
        helper.make_optional_type_proto(element),
    ]
    inputs = [helper.make_value_info(f"x{i}", t) for i, t in enumerate(types)]
    nodes = [
        helper.make_node("Identity", [x.name], [f"y{x.name}"]) for x in inputs
    ]
    outputs = [onnx.ValueInfoProto(name=node.output[0]) for node in nodes]
    model = parse("g () => () {}")
    model.graph.CopyFrom(helper.make_graph(nodes, "g", inputs, outputs))
    return model.SerializeToString()


def _of_maps():
    return parse(
        """g (map(string, float) m) => (y) {
          v = ai.onnx.ml.DictVectorizer<string_vocabulary=["a", "b"]>(m)
          y = ai.onnx.ml.ZipMap<classlabels_int64s=[4, 5]>(v) }"""
    ).SerializeToString()


@each(
    "model",
    [AFFINE, _of_many_types(), _of_maps()],
    ids=["affine", "types", "maps"],
)
def test_the_signature_is_spelt_alike(model):
    def describe(session):
        lists = (
            session.get_inputs(),
            session.get_outputs(),
            session.get_overridable_initializers(),
        )
        return [[(v.name, v.type, v.shape) for v in values] for values in lists]

    assert describe(ours.InferenceSession(model)) == describe(
        real.InferenceSession(model)
    )


def test_maps_are_dicts(ort):
    session = ort.InferenceSession(_of_maps())
    assert session.run(None, {"m": {"b": 2.0}}) == [[{4: 0, 5: 2}]]


def test_metadata(session):
    meta = session.get_modelmeta()
    assert (meta.producer_name, meta.domain, meta.version) == (
        "maker",
        "org",
        7,
    )
    assert (meta.graph_name, meta.description, meta.graph_description) == (
        "g",
        "about",
        "inner",
    )
    assert meta.custom_metadata_map == {
        "character": "a\nb",
        "doc_string": "own",
    }


@each(
    ("names", "feed"),
    [
        (["z"], {"x": X}),
        (None, {"x": X, "z": X}),
        (None, {"x": X.astype("d")}),
        (None, {"x": X[0]}),
        (None, {"x": X.T}),
    ],
    ids=["output", "input", "type", "rank", "extent"],
)
@each("with_options", [False, True])
def test_a_wrong_call_is_an_invalid_argument(
    ort, errors, session, names, feed, with_options
):
    with pytest.raises(errors.InvalidArgument, match="2 : INVALID_ARGUMENT"):
        session.run(names, feed, ort.RunOptions() if with_options else None)


def test_a_missing_input_is_a_value_error(session):
    with pytest.raises(
        ValueError, match=r"Required inputs \(\['x'\]\) are missing"
    ):
        session.run(None, {})


def test_loading_raises_the_same_classes(ort, errors, tmp_path):
    with pytest.raises(errors.NoSuchFile):
        ort.InferenceSession(tmp_path / "missing.onnx")
    with pytest.raises(errors.InvalidProtobuf):
        ort.InferenceSession(AFFINE[:-9])
    with pytest.raises(errors.Fail, match="Unknown"):
        ort.InferenceSession(
            parse(
                "g (float x) => (float y) { y = local.Unknown(x) }"
            ).SerializeToString()
        )
    with pytest.raises(TypeError):
        ort.InferenceSession(3)


def test_terminate_ends_a_run_from_another_thread(ort, errors):
    session, options = ort.InferenceSession(ENDLESS), ort.RunOptions()
    threading.Timer(0.1, setattr, [options, "terminate", True]).start()
    with pytest.raises(errors.Fail, match="terminate flag"):
        session.run(None, {"x": floats(1)}, options)


def test_terminate_holds_until_it_is_cleared(ort, errors, session):
    options = ort.RunOptions()
    options.terminate = True
    with pytest.raises(errors.Fail, match="terminate flag"):
        session.run(None, {"x": X}, options)
    options.terminate = False
    assert len(session.run(None, {"x": X}, options)) == 2


def test_run_async_calls_back(ort):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 2
    session, got, done = (
        ort.InferenceSession(AFFINE, options),
        [],
        threading.Event(),
    )

    def callback(*arguments):
        got.extend(arguments)
        done.set()

    session.run_async(["s"], {"x": X}, callback, "mine")
    assert done.wait(60)
    assert (got[0][0].tolist(), *got[1:]) == ([2, 3], "mine", "")


@without_gpu
def test_providers(ort, session):
    cpu = "CPUExecutionProvider"
    assert cpu in ort.get_available_providers()
    assert ort.get_device() == "CPU"
    with pytest.warns(UserWarning, match="'CUDAExecutionProvider' is not in"):
        session.set_providers(
            [("CUDAExecutionProvider", {"device_id": 0}), cpu]
        )
    assert session.get_providers() == [cpu]
    assert session.get_provider_options() == {cpu: {}}


def test_a_binding_reads_and_writes_the_callers_memory(ort, session):
    x, y = X.copy(), np.zeros_like(X)
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_output("s")
    binding.bind_ortvalue_output("y", ort.OrtValue.ortvalue_from_numpy(y))
    for _ in range(2):
        x += 1
        session.run_with_iobinding(binding)
        assert_close(y, x * np.float32([1, 2, 3]))
    assert_close(binding.copy_outputs_to_cpu(), [np.int64([2, 3]), y])
    assert binding.get_outputs()[1].data_ptr() == y.ctypes.data


def test_a_binding_refuses_an_output_of_another_shape(ort, session):
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    binding.bind_ortvalue_output(
        "y", ort.OrtValue.ortvalue_from_shape_and_type([1, 3], np.float32)
    )
    with pytest.raises(RuntimeError, match=r"\b1, ?3"):
        session.run_with_iobinding(binding)


def test_values(ort, session):
    value = ort.OrtValue.ortvalue_from_shape_and_type([2, 3], TensorProto.FLOAT)
    value.update_inplace(X)
    assert (value.shape(), value.data_type(), value.element_type()) == (
        [2, 3],
        "tensor(float)",
        1,
    )
    assert (
        value.device_name(),
        value.is_tensor(),
        value.tensor_size_in_bytes(),
    ) == ("cpu", True, 24)
    (s,) = session.run_with_ort_values(["s"], {"x": value})
    assert_close(s.numpy(), np.int64([2, 3]))


def test_a_free_dimension_can_be_fixed(ort, errors):
    options = ort.SessionOptions()
    options.add_free_dimension_override_by_name("N", 2)
    session = ort.InferenceSession(AFFINE, options)
    assert (
        session.get_inputs()[0].shape
        == session.get_outputs()[0].shape
        == [2, 3]
    )
    session.run(None, {"x": X})
    with pytest.raises(errors.InvalidArgument):
        session.run(None, {"x": X[:1]})


def test_hints_are_accepted_and_a_profile_is_written(ort, tmp_path):
    options = ort.SessionOptions()
    options.execution_mode = ort.ExecutionMode.ORT_PARALLEL
    options.graph_optimization_level = (
        ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    )
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_profiling = True
    options.profile_file_prefix = str(tmp_path / "p")
    session = ort.InferenceSession(AFFINE, sess_options=options)
    session.run(None, {"x": X})
    events = json.loads(Path(session.end_profiling()).read_text())
    assert [event["name"] for event in events].count("model_run") == 1


@each(
    "name",
    [
        "ExecutionMode",
        "ExecutionOrder",
        "GraphOptimizationLevel",
        "OrtAllocatorType",
        "OrtMemType",
    ],
)
def test_the_enums_have_the_same_members(name):
    def numbers(package):
        return {
            key: int(v) for key, v in getattr(package, name).__members__.items()
        }

    assert numbers(ours) == numbers(real)


@each("name", ["SessionOptions", "RunOptions"])
def test_the_options_have_the_same_defaults(name):
    theirs = getattr(real, name)()
    for field, value in dataclasses.asdict(getattr(ours, name)()).items():
        if not field.startswith("_"):
            default = getattr(theirs, field)
            assert value == (
                default if isinstance(default, str) else int(default)
            ), field


def test_the_thread_count_is_honoured():
    def count_threads():
        return len(list(Path("/proc/self/task").iterdir()))

    options = ours.SessionOptions()
    options.intra_op_num_threads = 1
    model = parse("g (float[512,512] x) => (y) { y = MatMul(x, x) }")
    before = count_threads()
    session = ours.InferenceSession(model.SerializeToString(), options)
    session.run(None, {"x": floats(512, 512)})
    assert count_threads() <= before


@each(
    ("method", "arguments", "name"),
    [
        (
            "add_session_config_entry",
            ("optimization.enable_gelu_approximation", "1"),
            "enable_gelu_approximation",
        ),
        ("add_initializer", ("w", None), "add_initializer"),
        (
            "register_custom_ops_library",
            ("ops.so",),
            "register_custom_ops_library",
        ),
    ],
)
def test_an_option_that_would_change_results_is_refused_by_name(
    method, arguments, name
):
    with pytest.raises(
        ours.capi.onnxruntime_pybind11_state.NotImplemented, match=name
    ):
        getattr(ours.SessionOptions(), method)(*arguments)
