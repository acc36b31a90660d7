#include "ir/ge_file/weight_source.h"

#include <xxhash.h>

#include <memory>
#include <utility>

#include "base/memory.h"

// The same hash on the widest vectors, which only some builds of xxHash have.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" [[gnu::weak]] XXH64_hash_t XXH3_64bits_dispatch(const void*, size_t);
extern "C" [[gnu::weak]] XXH_errorcode XXH3_64bits_update_dispatch(
    XXH3_state_t*, const void*, size_t);
// NOLINTEND(readability-identifier-naming)

namespace ge::ir {
namespace {

// Little enough to be hashed while it is still in the second-level cache.
constexpr uint64_t kChunkBytes = 256 << 10;

absl::Status Damaged(const FileBytes& bytes) {
  return DataLoss("the .ge file is damaged: the ", bytes.size(),
                  " bytes of the weight at offset ", bytes.offset(),
                  " do not match their checksum");
}

absl::Status ReadChecked(const FileBytes& bytes, uint64_t checksum,
                         uint8_t* target) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(
      XXH3_createState(), XXH3_freeState);
  if (!state) return ResourceExhausted("no memory for a checksum");
  XXH3_64bits_reset(state.get());
  const auto update = XXH3_64bits_update_dispatch ? XXH3_64bits_update_dispatch
                                                  : XXH3_64bits_update;
  for (uint64_t done = 0; done < bytes.size(); done += kChunkBytes) {
    const FileBytes chunk = bytes.Slice(done, kChunkBytes);
    GE_RETURN_IF_ERROR(chunk.ReadInto(target + done));
    update(state.get(), target + done, chunk.size());
  }
  return XXH3_64bits_digest(state.get()) == checksum ? absl::OkStatus()
                                                     : Damaged(bytes);
}

absl::StatusOr<Buffer> Copy(const FileBytes& bytes, uint64_t checksum) {
  GE_ASSIGN_OR_RETURN(const auto memory, AllocateAligned(bytes.size()));
  GE_RETURN_IF_ERROR(ReadChecked(bytes, checksum, memory.get()));
  return Buffer::Share(memory.get(), bytes.size(), memory);
}

absl::StatusOr<Buffer> Share(const FileBytes& bytes, uint64_t checksum) {
  GE_ASSIGN_OR_RETURN(SharedBytes shared, bytes.Read());
  if (Checksum(shared.view) != checksum) return Damaged(bytes);
  auto* start = const_cast<char*>(shared.view.data());
  return Buffer::Share(reinterpret_cast<uint8_t*>(start), bytes.size(),
                       std::move(shared.owner));
}

}  // namespace

uint64_t Checksum(std::string_view bytes) {
  const auto hash = XXH3_64bits_dispatch ? XXH3_64bits_dispatch : XXH3_64bits;
  return hash(bytes.data(), bytes.size());
}

ConstantSource WeightSource(const FileBytes& bytes, uint64_t checksum) {
  if (bytes.shared_data() != nullptr && bytes.size() > kMaxEagerBytes) {
    return {.load = [bytes, checksum] { return Share(bytes, checksum); },
            .shared_with = bytes};
  }
  return {.load = [bytes, checksum] { return Copy(bytes, checksum); },
          .load_into =
              [bytes, checksum](uint8_t* target) {
                return ReadChecked(bytes, checksum, target);
              }};
}

}  // namespace ge::ir
