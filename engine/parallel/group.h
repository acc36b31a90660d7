#ifndef GEARSHIFT_ENGINE_PARALLEL_GROUP_H_
#define GEARSHIFT_ENGINE_PARALLEL_GROUP_H_

// The ranks of a job, and how they stay in step.

#include <mutex>
#include <vector>

#include "base/status.h"
#include "engine/parallel/transport.h"
#include "ir/sharding/shares.h"

namespace ge::parallel {

// Before any data moves, all ranks meet and say what they are about to do. One
// that has failed, or is exiting, comes to that meeting instead and says so.
// Nobody therefore waits for data that will not come.
class Group {
 public:
  enum class Step : int32_t {
    kCompile,
    kRun,
    kAllGather,
    kAllReduce,
    kDeviceAllGather,
    kDeviceAllReduce,
    kEndRun,
    kExit,
  };

  // The ranks that mpirun started, or this process alone without it. The first
  // call loads the MPI module, and is made by every rank.
  static absl::StatusOr<Group*> World();

  // Made by every rank. `transport` must outlive the group.
  explicit Group(Transport& transport);

  ir::Rank rank() const { return {transport_.rank(), transport_.ranks()}; }
  // Among the ranks on this machine.
  int local_index() const { return local_index_; }
  // Those that may use the very cores that this one may, itself included.
  int ranks_on_same_cores() const { return ranks_on_same_cores_; }

  // Held throughout a compilation's meetings, and throughout a run. The methods
  // below need it.
  std::mutex& mutex() { return mutex_; }
  Transport& transport() { return transport_; }

  // Every rank gets the same answer: OK if all came without an error, for the
  // same step and with the same `subject`, such as a model or a size.
  absl::Status Meet(Step step, uint64_t subject, const absl::Status& own = {});

  // The last meeting's answer.
  const absl::Status& verdict() const { return verdict_; }

  // Gives the other ranks the `bytes` of rank `from`.
  void Share(std::string& bytes, int from);

  // Tells the others that this rank exits. Every later meeting fails at once.
  void Leave();

 private:
  struct Arrival {
    Step step;
    absl::StatusCode code;
    uint64_t subject;
  };

  absl::Status Judge(const absl::Status& own);

  Transport& transport_;
  int local_index_ = 0;
  int ranks_on_same_cores_ = 0;
  std::mutex mutex_;
  std::vector<Arrival> arrivals_;  // By rank.
  std::vector<int64_t> offsets_;   // Of those, in bytes.
  absl::Status verdict_;
  bool ended_ = false;
};

}  // namespace ge::parallel

#endif  // GEARSHIFT_ENGINE_PARALLEL_GROUP_H_
