#include "engine/parallel/group.h"

#include <sched.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>

#include "base/module.h"
#include "base/strings.h"

namespace ge::parallel {
namespace {

struct Seat {
  uint64_t machine;
  uint64_t cores;

  bool operator==(const Seat&) const = default;
};

Seat OwnSeat() {
  std::array<char, 256> name = {};
  gethostname(name.data(), name.size() - 1);
  cpu_set_t cores = {};
  sched_getaffinity(0, sizeof(cores), &cores);
  return {XXH3_64bits(name.data(), name.size()),
          XXH3_64bits(&cores, sizeof(cores))};
}

std::vector<int64_t> EvenOffsets(int ranks, int64_t size) {
  std::vector<int64_t> offsets;
  for (int r = 0; r <= ranks; ++r) offsets.push_back(r * size);
  return offsets;
}

std::string_view Activity(Group::Step step) {
  if (step == Group::Step::kCompile) return "compiles a model";
  return step == Group::Step::kRun ? "starts a run" : "is in a run";
}

absl::StatusOr<Group*> JoinWorld() {
  static Group* world = nullptr;
  GE_ASSIGN_OR_RETURN(void* const symbol,
                      LoadModuleSymbol("mpi", kOpenTransportSymbol));
  const auto leave = [] {
    if (world != nullptr) world->Leave();
  };
  std::string error;
  Transport* transport = reinterpret_cast<OpenTransport>(symbol)(leave, error);
  if (transport == nullptr) return absl::FailedPreconditionError(error);
  world = new Group(*transport);
  return world;
}

}  // namespace

absl::StatusOr<Group*> Group::World() {
  static const auto* const kWorld = new absl::StatusOr<Group*>(JoinWorld());
  if (kWorld->ok()) return *kWorld;
  return WithContext(kWorld->status(), "a parallel model needs MPI");
}

Group::Group(Transport& transport)
    : transport_(transport),
      arrivals_(transport.ranks()),
      offsets_(EvenOffsets(transport.ranks(), sizeof(Arrival))) {
  std::vector<Seat> seats(transport.ranks());
  const auto own = seats.begin() + transport.rank();
  *own = OwnSeat();
  transport.AllGather(reinterpret_cast<uint8_t*>(seats.data()),
                      EvenOffsets(transport.ranks(), sizeof(Seat)));
  local_index_ = static_cast<int>(
      std::ranges::count(seats.begin(), own, own->machine, &Seat::machine));
  ranks_on_same_cores_ = static_cast<int>(std::ranges::count(seats, *own));
}

absl::Status Group::Meet(Step step, uint64_t subject, const absl::Status& own) {
  if (ended_) return verdict_;
  arrivals_[transport_.rank()] = {step, own.code(), subject};
  transport_.AllGather(reinterpret_cast<uint8_t*>(arrivals_.data()), offsets_);
  verdict_ = Judge(own);
  return verdict_;
}

absl::Status Group::Judge(const absl::Status& own) {
  const auto first = [&](const auto& matches) {
    return static_cast<int>(std::ranges::find_if(arrivals_, matches) -
                            arrivals_.begin());
  };
  const int nobody = transport_.ranks();
  const Arrival& lead = arrivals_[0];

  int rank = first([](const Arrival& a) { return a.step == Step::kExit; });
  if (rank != nobody) {
    ended_ = true;
    return absl::UnavailableError(StrCat("rank ", rank, " has exited"));
  }
  rank =
      first([](const Arrival& a) { return a.code != absl::StatusCode::kOk; });
  if (rank != nobody) {
    std::string message(own.message());
    Share(message, rank);
    return {arrivals_[rank].code, StrCat("rank ", rank, ": ", message)};
  }
  rank = first([&](const Arrival& a) {
    return a.step != lead.step || a.subject != lead.subject;
  });
  if (rank == nobody) return absl::OkStatus();

  const std::string_view activity = Activity(arrivals_[rank].step);
  if (activity != Activity(lead.step)) {
    return absl::FailedPreconditionError(StrCat(
        "rank ", rank, " ", activity, " while rank 0 ", Activity(lead.step)));
  }
  return absl::FailedPreconditionError(StrCat(
      "rank ", rank,
      lead.step <= Step::kRun
          ? " holds another model than rank 0, or has other options for it"
          : " has come to another transfer than rank 0, or to other shapes"));
}

void Group::Share(std::string& bytes, int from) {
  uint64_t size = bytes.size();
  transport_.Broadcast({reinterpret_cast<uint8_t*>(&size), sizeof(size)}, from);
  bytes.resize(size);
  transport_.Broadcast({reinterpret_cast<uint8_t*>(bytes.data()), size}, from);
}

void Group::Leave() {
  // Another thread is in a run, and may never end it: only the launcher can
  // release the other ranks now, which it does when one exits unannounced.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock.owns_lock()) _exit(EXIT_FAILURE);
  Meet(Step::kExit, 0).IgnoreError();
}

}  // namespace ge::parallel
