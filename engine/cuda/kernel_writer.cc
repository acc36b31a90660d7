#include "engine/cuda/kernel_writer.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/cuda/kernel_files.h"

namespace ge::cuda {

std::string_view StoredType(DataType dtype) {
  constexpr std::pair<DataType, std::string_view> kNames[] = {
      {DT_FLOAT, "float"}, {DT_DOUBLE, "double"}, {DT_FLOAT16, "f16"},
      {DT_BF16, "bf16"},   {DT_BOOL, "bool"},     {DT_INT8, "i8"},
      {DT_UINT8, "u8"},    {DT_INT16, "i16"},     {DT_UINT16, "u16"},
      {DT_INT32, "i32"},   {DT_UINT32, "u32"},    {DT_INT64, "i64"},
      {DT_UINT64, "u64"}};
  for (const auto& [type, name] : kNames) {
    if (type == dtype) return name;
  }
  return "";
}

std::string_view ComputedType(DataType dtype) {
  return StoredType(dtype == DT_FLOAT16 || dtype == DT_BF16 ? DT_FLOAT : dtype);
}

std::string Literal(double value) {
  if (std::isnan(value)) return "double(NOT_A_NUMBER)";
  if (std::isinf(value)) {
    return value < 0 ? "double(-INFINITE)" : "double(INFINITE)";
  }
  const std::string text = FormatNumber(value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

int VectorWidth(DataType dtype, int64_t extent) {
  if (ElementSize(dtype) <= 2 && extent % 8 == 0) return 8;
  return extent % 4 == 0 ? 4 : 1;
}

void KernelWriter::Pointer(std::string_view qualifier, std::string_view name,
                           const Array& array) {
  const std::string type = StrCat(qualifier, StoredType(array.dtype), "*");
  declarations_ +=
      StrCat("  ", type, " const __restrict__ ", name, " = static_cast<", type,
             ">(arguments.pointers[", command_.places.size(), "]);\n");
  command_.places.push_back(array.place);
  int64_t span = array.count();
  for (size_t axis = 0; axis < array.view_strides.size(); ++axis) {
    span = std::max(span, array.dims[axis] * array.view_strides[axis]);
  }
  wide_ |= span >= step_.settings.wide_index_from;
}

void KernelWriter::Input(std::string_view name, const Array& array) {
  Pointer("const ", name, array);
}

void KernelWriter::OptionalInput(std::string_view name, const Array& array) {
  Constant(StrCat("has_", name), array ? 1 : 0);
  Input(name, array ? array : Array{.dtype = DT_FLOAT});
}

void KernelWriter::Output(std::string_view name, const Array& array) {
  Pointer("", name, array);
}

std::string KernelWriter::Argument(int64_t value) {
  const int64_t limit = step_.settings.wide_index_from;
  wide_ |= value >= limit || value <= -limit;
  command_.numbers.push_back(value);
  return StrCat("I(arguments.numbers[", command_.numbers.size() - 1, "])");
}

void KernelWriter::Number(std::string_view name, int64_t value) {
  declarations_ += StrCat("  const I ", name, " = ", Argument(value), ";\n");
}

void KernelWriter::Numbers(std::string_view name,
                           std::span<const int64_t> values) {
  const std::string list =
      StrJoin(values, ", ", [&](int64_t value) { return Argument(value); });
  declarations_ +=
      StrCat("  const I ", name, "[] = {", list.empty() ? "0" : list, "};\n");
}

std::string KernelWriter::Number(int64_t value) {
  std::string name = StrCat("n", command_.numbers.size());
  Number(name, value);
  return name;
}

void KernelWriter::Constant(std::string_view name, int64_t value) {
  declarations_ += StrCat("  constexpr int ", name, " = ", value, ";\n");
}

void KernelWriter::Type(std::string_view name, std::string_view type) {
  declarations_ += StrCat("  using ", name, " = ", type, ";\n");
}

void KernelWriter::Float(std::string_view name, double value) {
  declarations_ += StrCat("  const float ", name, " = ", Literal(value), ";\n");
}

void KernelWriter::Include(std::string_view file) {
  body_ += KernelFiles().at(file);
}

void KernelWriter::MayFault(std::string_view message) {
  const Fault fault = step_.fault(message);
  Output("fault", fault.word);
  Number("fault_code", fault.code);
}

void KernelWriter::Launch(std::string_view kind, int64_t blocks, int threads) {
  if (command_.numbers.empty()) command_.numbers.push_back(0);
  wide_ |= blocks * threads >= step_.settings.wide_index_from;
  Constant("THREADS", threads);
  const int bits = wide_ ? 64 : 32;
  const std::string rest =
      StrCat(", ", threads, ", ", command_.places.size(), ", ",
             command_.numbers.size(), ") {\n  using I = u", bits,
             ";\n  using J = i", bits, ";\n", declarations_, body_, "}\n");
  const std::string name =
      StrCat(kind, "_", XXH3_64bits(rest.data(), rest.size()));
  command_.kernel = {name, StrCat("KERNEL(", name, rest)};
  command_.blocks = blocks;
  command_.threads = threads;
  if (blocks > 0) step_.commands.push_back(std::move(command_));
}

void KernelWriter::LaunchForEach(std::string_view kind, int64_t count) {
  const int threads = step_.tuning().block_threads;
  body_ = StrCat("  const I i = I(blockIdx.x) * THREADS + threadIdx.x;\n",
                 "  if (i >= ", Number(count), ") return;\n", body_);
  Launch(kind, CeilDiv(count, threads), threads);
}

}  // namespace ge::cuda
