#include "engine/cuda/loans.h"

#include <mutex>

#include "base/fork.h"
#include "base/status.h"

namespace ge::cuda {

// The owner of a lent buffer.
class Lender::Loan {
 public:
  // A tensor is all that its holder has, so loans are found by their address.
  // The mutex guards every lender too.
  struct Registry {
    ProcessMutex mutex;
    std::map<const uint8_t*, Loan*> loans;
  };
  static Registry& All() {
    static auto* const kRegistry = new Registry;
    return *kRegistry;
  }

  Loan(std::shared_ptr<Lender> from, Buffer block, uint64_t stream)
      : lender(std::move(from)),
        written(lender->written_),
        streams{stream},
        block_(std::move(block)) {
    const std::lock_guard lock(All().mutex);
    All().loans[block_.data()] = this;
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    const std::lock_guard lock(All().mutex);
    All().loans.erase(block_.data());
    lender->released_[block_.data()].streams = std::move(streams);
  }

  const std::shared_ptr<Lender> lender;
  Event written;  // Follows the last run that wrote it.
  std::set<uint64_t> streams;

 private:
  Buffer block_;
};

absl::StatusOr<Buffer> Lender::Lend(const Buffer& block, Stream stream) {
  GE_ASSIGN_OR_RETURN(const uint64_t id, runtime_->StreamId(stream));
  return Buffer::Share(const_cast<uint8_t*>(block.data()), block.size(),
                       std::make_shared<Loan>(shared_from_this(), block, id),
                       block.GetDevice());
}

absl::StatusOr<bool> Lender::Reclaim(const uint8_t* block, Stream stream,
                                     Stream follows) {
  const std::lock_guard lock(Loan::All().mutex);
  const auto found = released_.find(block);
  if (found == released_.end()) return true;
  Reads& reads = found->second;
  GE_ASSIGN_OR_RETURN(const uint64_t id, runtime_->StreamId(follows));
  reads.streams.erase(id);
  if (!reads.streams.empty()) return false;
  for (const Event& event : reads.events) {
    GE_RETURN_IF_ERROR(runtime_->WaitForEvent(stream, event));
  }
  released_.erase(found);
  return true;
}

void Lender::NoteWrite(const uint8_t* address) {
  Event earlier;  // It is freed without the lock.
  const std::lock_guard lock(Loan::All().mutex);
  const auto found = Loan::All().loans.find(address);
  if (found == Loan::All().loans.end()) return;
  earlier = std::exchange(found->second->written, written_);
}

void Lender::Forget(const uint8_t* block) {
  const std::lock_guard lock(Loan::All().mutex);
  released_.erase(block);
}

absl::Status Lender::RecordReads(Stream stream, uint64_t id) {
  Event done;
  for (auto& [block, reads] : released_) {
    if (!reads.streams.contains(id)) continue;
    if (!done) {
      GE_ASSIGN_OR_RETURN(done, runtime_->CreateEvent());
      GE_RETURN_IF_ERROR(runtime_->RecordEvent(stream, done));
    }
    reads.events.push_back(done);
    reads.streams.erase(id);
  }
  return absl::OkStatus();
}

absl::Status Lender::ShareWith(const uint8_t* address, Stream stream) {
  std::unique_lock lock(Loan::All().mutex);
  const auto found = Loan::All().loans.find(address);
  if (found == Loan::All().loans.end()) return absl::OkStatus();
  Loan& loan = *found->second;
  Lender& lender = *loan.lender;
  Runtime& runtime = *lender.runtime_;
  GE_ASSIGN_OR_RETURN(const bool is_capturing, runtime.IsCapturing(stream));
  if (is_capturing) {
    const Event written = loan.written;
    lock.unlock();
    return runtime.SynchronizeEvent(written);
  }
  GE_ASSIGN_OR_RETURN(const uint64_t id, runtime.StreamId(stream));
  loan.streams.insert(id);
  GE_RETURN_IF_ERROR(lender.RecordReads(stream, id));
  return runtime.WaitForEvent(stream, loan.written);
}

}  // namespace ge::cuda
