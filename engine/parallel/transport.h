#ifndef GEARSHIFT_ENGINE_PARALLEL_TRANSPORT_H_
#define GEARSHIFT_ENGINE_PARALLEL_TRANSPORT_H_

// What the MPI module offers the core library. It needs nothing of ours to
// link, so the two meet only here.

#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace ge::parallel {

enum class Summand { kFloat32, kFloat64, kInt32, kInt64 };

// Moves bytes between ranks, for one thread at a time. Calls block, and all but
// Send() and Receive() are made by every rank. A broken link ends the job, as
// it does in any MPI program.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual int rank() const = 0;
  virtual int ranks() const = 0;
  // Why the calling thread may not communicate, or null if it may.
  virtual const char* ThreadRefusal() const { return nullptr; }

  virtual void Send(std::span<const uint8_t> bytes, int to) = 0;
  virtual void Receive(std::span<uint8_t> bytes, int from) = 0;
  virtual void Broadcast(std::span<uint8_t> bytes, int from) = 0;

  // Rank r has filled `all` from offsets[r] to offsets[r + 1].
  virtual void AllGather(uint8_t* all, std::span<const int64_t> offsets) = 0;

  // `sum` may be `term`.
  virtual void AllReduce(const uint8_t* term, uint8_t* sum, int64_t count,
                         Summand type) = 0;
};

// The module's one symbol. Starts MPI unless the program has, and gives a
// transport that lives as long as the process, or null and an `error`. Just
// before MPI ends it calls `on_leave`, which may still communicate.
using OpenTransport = Transport* (*)(const std::function<void()>& on_leave,
                                     std::string& error);
inline constexpr char kOpenTransportSymbol[] = "GearshiftOpenMpi";

}  // namespace ge::parallel

#endif  // GEARSHIFT_ENGINE_PARALLEL_TRANSPORT_H_
