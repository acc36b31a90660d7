#include "api/c/options.h"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "api/c/border.h"
#include "engine/kernel/option_table.h"

namespace ge::api {
namespace {

// Reads the fields of a GsCompileOptions into those of the C++ struct. A NULL
// string or pool leaves the default.
class FieldReader {
 public:
  using Row = engine::OptionRow;

  explicit FieldReader(const GsCompileOptions& fields) : fields_(fields) {}

  absl::Status Read(const Row& /*row*/, int32_t from,
                    std::integral auto& to) const {
    to = from;
    return absl::OkStatus();
  }
  absl::Status Read(const Row& /*row*/, const char* from,
                    std::string& to) const {
    if (from != nullptr) to = from;
    return absl::OkStatus();
  }
  absl::Status Read(const Row& /*row*/, const GsWorkerPool* from,
                    std::optional<WorkerPool>& to) const {
    if (from != nullptr) to = from->pool;
    return absl::OkStatus();
  }
  absl::Status Read(const Row& row, const char* const* const& from,
                    std::vector<std::string>& to) const {
    const std::string name(row.name);
    GE_ASSIGN_OR_RETURN(to, ToStrings(name.c_str(), from, LengthOf(from)));
    return absl::OkStatus();
  }
  absl::Status Read(const Row& row, const GsPin* const& from,
                    std::vector<Pin>& to) const {
    const std::string name(row.name);
    GE_ASSIGN_OR_RETURN(const auto pins,
                        ToSpan(name.c_str(), from, LengthOf(from)));
    for (const GsPin& pin : pins) {
      GS_REQUIRE(pin.device);
      to.push_back(
          {pin.node ? pin.node : "", pin.op ? pin.op : "", pin.device});
    }
    return absl::OkStatus();
  }

 private:
  // A list is two fields: a pointer, then its length. `list` must refer to the
  // first of them in `fields_`.
  template <typename Item>
  size_t LengthOf(const Item* const& list) const {
    const auto* start = reinterpret_cast<const char*>(&fields_);
    const ptrdiff_t offset = reinterpret_cast<const char*>(&list + 1) - start;
    size_t length = 0;
    std::memcpy(&length, start + offset, sizeof(length));
    return length;
  }

  const GsCompileOptions& fields_;
};

constexpr size_t kOldestOptionsSize = GS_STRUCT_SIZE(GsCompileOptions, pool);

}  // namespace

absl::StatusOr<CompileOptions> ReadCompileOptions(
    const GsCompileOptions* given) {
  CompileOptions options;
  if (given == nullptr) return options;
  GE_ASSIGN_OR_RETURN(
      const GsCompileOptions fields,
      ReadSized<GsCompileOptions>("GsCompileOptions", given, kOldestOptionsSize,
                                  GS_COMPILE_OPTIONS_INIT));
  const FieldReader reader(fields);
  absl::Status status;
  engine::ForEachOption(
      [&](const FieldReader::Row& row, const auto& from, auto& to) {
        status.Update(reader.Read(row, from, to));
      },
      fields, options);
  GE_RETURN_IF_ERROR(status);
  return options;
}

}  // namespace ge::api
