#ifndef GEARSHIFT_ENGINE_CUDA_LOANS_H_
#define GEARSHIFT_ENGINE_CUDA_LOANS_H_

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "engine/cuda/runtime.h"
#include "graph/buffer.h"

// An output on the device is a *loan* of one of its session's blocks. When the
// caller releases it, work that reads it may still be queued on any stream that
// it was used on, and the block must not be written again before that is done.
//
// Such a stream may have been destroyed by then, so nothing is asked of it at
// the release. The event that frees the block is recorded when the caller next
// names that stream, which proves that it exists.
namespace ge::cuda {

// The loans of one session. Thread-safe.
class Lender : public std::enable_shared_from_this<Lender> {
 public:
  // `written` follows all the work that the session has queued.
  Lender(std::shared_ptr<Runtime> runtime, Event written)
      : runtime_(std::move(runtime)), written_(std::move(written)) {}

  // `block` for a caller, who will read it on `stream`.
  absl::StatusOr<Buffer> Lend(const Buffer& block, Stream stream);
  // Returns whether work on `stream` may write to a block that nobody holds. It
  // makes that stream wait where it must. `follows` is a stream whose earlier
  // work that one waits for anyway.
  absl::StatusOr<bool> Reclaim(const uint8_t* block, Stream stream,
                               Stream follows);
  // For a target of this session's run, which may be any session's loan.
  void NoteWrite(const uint8_t* address);
  // For a block that is being freed.
  void Forget(const uint8_t* block);

  // Makes `stream` wait until the loan at `address` has been written, and notes
  // that it will read it. Does nothing for memory that is no loan.
  static absl::Status ShareWith(const uint8_t* address, Stream stream);

 private:
  class Loan;

  // The reads of one block that may not be done.
  struct Reads {
    std::set<uint64_t> streams;  // By Runtime::StreamId().
    std::vector<Event> events;
  };

  // Puts an event in the place of `stream` in all released blocks.
  absl::Status RecordReads(Stream stream, uint64_t id);

  std::shared_ptr<Runtime> runtime_;
  Event written_;
  std::map<const uint8_t*, Reads> released_;
};

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_LOANS_H_
