// libgearshift_mpi.so: the only code that links MPI.

#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "engine/parallel/transport.h"

namespace ge::parallel {
namespace {

// MPI counts in ints, so anything longer goes in pieces.
constexpr int64_t kMaxCount = int64_t{1} << 30;

template <typename Step>
void InPieces(int64_t count, const Step& step) {
  for (int64_t done = 0; done < count; done += kMaxCount) {
    step(done, static_cast<int>(std::min(kMaxCount, count - done)));
  }
}

MPI_Datatype DatatypeOf(Summand type) {
  switch (type) {
    case Summand::kFloat32:
      return MPI_FLOAT;
    case Summand::kFloat64:
      return MPI_DOUBLE;
    case Summand::kInt32:
      return MPI_INT32_T;
    case Summand::kInt64:
      return MPI_INT64_T;
  }
  return MPI_DATATYPE_NULL;
}

bool HasEnded() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

// The program may have started MPI itself, and the library may grant less than
// it was asked for.
const char* RefusalOfThisThread() {
  int level = MPI_THREAD_SINGLE;
  int is_main = 0;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main);
  if (level >= MPI_THREAD_SERIALIZED || is_main != 0) return nullptr;
  return "MPI allows calls only from the thread that started it; use that "
         "thread, or start MPI with MPI_THREAD_SERIALIZED";
}

class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(std::function<void()> on_leave)
      : on_leave_(std::move(on_leave)) {
    // A communicator of our own keeps the program's messages apart from ours.
    MPI_Comm_dup(MPI_COMM_WORLD, &world_);
    MPI_Comm_set_errhandler(world_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(world_, &rank_);
    MPI_Comm_size(world_, &ranks_);
    counts_.resize(ranks_);
    starts_.resize(ranks_);
    // MPI_Finalize first deletes the attributes of MPI_COMM_SELF.
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, Leave, &key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, this);
  }

  int rank() const override { return rank_; }
  int ranks() const override { return ranks_; }
  const char* ThreadRefusal() const override {
    return HasEnded() ? nullptr : RefusalOfThisThread();
  }

  void Send(std::span<const uint8_t> bytes, int to) override {
    InPieces(std::ssize(bytes), [&](int64_t at, int count) {
      MPI_Send(&bytes[at], count, MPI_BYTE, to, /*tag=*/0, world_);
    });
  }

  void Receive(std::span<uint8_t> bytes, int from) override {
    InPieces(std::ssize(bytes), [&](int64_t at, int count) {
      MPI_Recv(&bytes[at], count, MPI_BYTE, from, /*tag=*/0, world_,
               MPI_STATUS_IGNORE);
    });
  }

  void Broadcast(std::span<uint8_t> bytes, int from) override {
    InPieces(std::ssize(bytes), [&](int64_t at, int count) {
      MPI_Bcast(&bytes[at], count, MPI_BYTE, from, world_);
    });
  }

  void AllGather(uint8_t* all, std::span<const int64_t> offsets) override {
    if (offsets.back() > kMaxCount) {
      for (int r = 0; r < ranks_; ++r) {
        Broadcast({all + offsets[r], all + offsets[r + 1]}, r);
      }
      return;
    }
    for (int r = 0; r < ranks_; ++r) {
      starts_[r] = static_cast<int>(offsets[r]);
      counts_[r] = static_cast<int>(offsets[r + 1] - offsets[r]);
    }
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, all, counts_.data(),
                   starts_.data(), MPI_BYTE, world_);
  }

  void AllReduce(const uint8_t* term, uint8_t* sum, int64_t count,
                 Summand type) override {
    MPI_Datatype datatype = DatatypeOf(type);
    int size = 0;
    MPI_Type_size(datatype, &size);
    InPieces(count, [&](int64_t at, int piece) {
      MPI_Allreduce(term == sum ? MPI_IN_PLACE : term + at * size,
                    sum + at * size, piece, datatype, MPI_SUM, world_);
    });
  }

 private:
  static int Leave(MPI_Comm /*self*/, int /*key*/, void* transport,
                   void* /*state*/) {
    static_cast<MpiTransport*>(transport)->on_leave_();
    return MPI_SUCCESS;
  }

  std::function<void()> on_leave_;
  MPI_Comm world_ = MPI_COMM_NULL;
  int rank_ = 0;
  int ranks_ = 1;
  std::vector<int> counts_;
  std::vector<int> starts_;
};

void Start() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  static const pid_t kStarter = getpid();
  std::atexit([] {
    // A forked child is no rank.
    if (getpid() == kStarter && !HasEnded()) MPI_Finalize();
  });
}

}  // namespace

extern "C" [[gnu::visibility("default")]] Transport* GearshiftOpenMpi(
    const std::function<void()>& on_leave, std::string& error) {
  if (HasEnded()) {
    error = "the program has already called MPI_Finalize";
    return nullptr;
  }
  int started = 0;
  MPI_Initialized(&started);
  if (started == 0) Start();
  if (const char* refusal = RefusalOfThisThread()) {
    error = refusal;
    return nullptr;
  }
  return new MpiTransport(on_leave);
}

}  // namespace ge::parallel
