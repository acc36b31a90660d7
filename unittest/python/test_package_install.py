"""What `meson install` gives, and what its library exports."""

from pathlib import Path

import gearshift
from installation import output_of


def test_the_c_example_classifies_the_digits(as_user, source_dir):
    as_user("sh", "gearshift convert digits.onnx -o digits.ge")
    code = (source_dir / "examples/classify_digits.c").read_text()
    samples = source_dir / "examples/digits/samples.txt"
    assert "10 of 10 correct" in as_user("c", code, "digits.ge", samples)


def test_graph_engine_programs_find_their_headers(as_user):
    code = """
        #include <cstdio>
        #include "graph/ge_attr_value.h"
        #include "graph/tensor.h"
        #include "graph/utils/attr_utils.h"
        #include "graph/utils/tensor_adapter.h"
        #include "graph/utils/tensor_utils.h"
        #include <gearshift/c_api.h>
        #include <gearshift/gearshift.h>
        using namespace std;
        using namespace ge;
        int main() {
          Tensor tensor(TensorDesc(Shape({2})), vector<uint8_t>(8));
          GeTensor twin = TensorAdapter::AsGeTensor(tensor);
          TensorUtils::SetSize(twin.MutableTensorDesc(), 8);
          if (!AttrUtils::SetInt(twin.MutableTensorDesc(), "a", 1)) return 1;
          printf("%d", static_cast<int>(tensor.GetTensorDesc().GetSize()));
        }
    """
    assert as_user("cpp", code) == "8"


def test_cmake_finds_the_package(as_user, user_env, source_dir, tmp_path):
    example = source_dir / "examples/classify_digits.c"
    (tmp_path / "main.c").write_text(example.read_text())
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.16)
        project(user C)
        find_package(gearshift 999 QUIET PATHS ${FOLDER})
        if(gearshift_FOUND)
          message(FATAL_ERROR "took an older version")
        endif()
        find_package(gearshift 0.1 REQUIRED PATHS ${FOLDER})
        add_executable(main main.c)
        target_link_libraries(main gearshift::gearshift)
    """)
    folder = Path(user_env["LD_LIBRARY_PATH"]) / "cmake/gearshift"
    as_user("sh", f"cmake -B b -DFOLDER='{folder}' && cmake --build b")
    samples = source_dir / "examples/digits/samples.txt"
    assert "10 of 10" in as_user("sh", f"b/main digits.onnx '{samples}'")


def test_cmake_ships_a_library_that_loads(
    as_user, user_env, source_dir, tmp_path
):
    example = source_dir / "examples/classify_digits.c"
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.21)
        project(user C)
        find_package(gearshift REQUIRED)
        add_executable(main "{example}")
        target_link_libraries(main gearshift::gearshift)
        install(TARGETS main DESTINATION .)
        install(IMPORTED_RUNTIME_ARTIFACTS gearshift::gearshift DESTINATION .)
    """)
    folder = Path(user_env["LD_LIBRARY_PATH"]) / "cmake/gearshift"
    as_user("sh", f"cmake -B b -Dgearshift_DIR='{folder}' && cmake --build b")
    as_user("sh", "cmake --install b --prefix shipped")
    library = (tmp_path / "shipped/libgearshift.so.0").resolve(strict=True)
    assert library.parent == tmp_path / "shipped"
    samples = source_dir / "examples/digits/samples.txt"
    run = f"LD_LIBRARY_PATH=shipped shipped/main digits.onnx '{samples}'"
    assert "10 of 10" in as_user("sh", run)


def test_cmake_keeps_to_a_range_of_versions(as_user, user_env, tmp_path):
    ours = gearshift.__version__
    requests = {
        f"{ours} EXACT": 1,
        "0.0.1 EXACT": 0,
        "0.0.1": 1,
        "0...999": 1,
        f"{ours}...<999": 1,
        f"0...{ours}": 1,
        f"0...<{ours}": 0,
        "0...0.0.9": 0,
        "998...999": 0,
    }
    folder = Path(user_env["LD_LIBRARY_PATH"]) / "cmake/gearshift"
    lines = ["cmake_minimum_required(VERSION 3.19)", "project(user NONE)"]
    for request in requests:
        lines += [
            f'find_package(gearshift {request} QUIET PATHS "{folder}")',
            f'message(STATUS "{request} gives ${{gearshift_FOUND}}")',
        ]
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    printed = as_user("sh", "cmake -B b")
    for request, found in requests.items():
        assert f"-- {request} gives {found}\n" in printed


def test_a_moved_command_keeps_its_modules(as_user, cli_path):
    moved = as_user("sh", "env -u LD_LIBRARY_PATH gearshift --version")
    assert moved == output_of(cli_path, "--version")


def test_pkg_config_names_the_moved_folders(as_user, user_env):
    libdir = as_user("sh", "pkg-config --variable=libdir gearshift").strip()
    assert Path(libdir).samefile(user_env["LD_LIBRARY_PATH"])


def exported(library):
    listing = output_of("nm", "-DC", "--defined-only", library)
    return [line.split(maxsplit=2)[2] for line in listing.splitlines()]


def test_the_library_exports_its_public_api_alone(library_path, source_dir):
    names = exported(library_path)
    promised = (source_dir / "unittest/api/c_symbols.txt").read_text().split()
    assert sorted(name for name in names if "::" not in name) == promised
    # Outside v2, they would clash with GraphEngine's own in one process.
    assert [
        n for n in names if "::" in n and not n.startswith("ge::v2::")
    ] == []


def test_a_module_exports_its_entry_alone(build_dir):
    for module in build_dir.glob("libgearshift_*.so"):
        (name,) = exported(module)
        assert "Gearshift" in name


def test_the_tag_that_wheels_take_has_the_whole_package(build_dir, tmp_path):
    install = ("meson", "install", "--no-rebuild", "--tags=python-runtime")
    output_of(*install, "-C", build_dir, "--destdir", tmp_path)
    for name in (
        "__init__.py",
        "_native.*.so",
        "gearshift-command",
        "gearshift_ir.proto",
    ):
        assert list(tmp_path.rglob(f"gearshift/{name}")), name


def test_the_library_is_small(library_path, tmp_path):
    output_of("strip", library_path, "-o", tmp_path / "stripped")
    assert (tmp_path / "stripped").stat().st_size < 12_000_000


def test_the_extension_exports_only_what_plug_ins_need(build_dir, library_path):
    (extension,) = build_dir.glob("python/gearshift/_native.*.so")
    assert sorted(exported(extension)) == sorted(
        [*exported(library_path), "PyInit__native"]
    )
