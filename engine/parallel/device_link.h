#ifndef GEARSHIFT_ENGINE_PARALLEL_DEVICE_LINK_H_
#define GEARSHIFT_ENGINE_PARALLEL_DEVICE_LINK_H_

// What the NCCL module offers the core library.

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "engine/parallel/transport.h"

namespace ge::parallel {

// Moves bytes between the ranks' devices. Addresses are the device's, and calls
// only queue work on `stream`. A failure ends the job, since the other ranks'
// devices would wait for ever.
class DeviceLink {
 public:
  virtual ~DeviceLink() = default;

  // Null if there is none to be had.
  virtual std::shared_ptr<void> CreateStream() = 0;

  virtual void AllReduce(const uint8_t* term, uint8_t* sum, int64_t count,
                         Summand type, void* stream) = 0;

  // The `share` of rank r goes to `all`, from offsets[r] to offsets[r + 1].
  virtual void AllGather(const uint8_t* share, uint8_t* all,
                         std::span<const int64_t> offsets, void* stream) = 0;

  // Within the device: `rows` consecutive rows of `width` bytes, to every
  // `pitch` bytes of `to`.
  virtual void SpreadRows(const uint8_t* from, int64_t rows, int64_t width,
                          uint8_t* to, int64_t pitch, void* stream) = 0;
};

// Where a function fails, it sets `error`.
struct NcclModule {
  int (*count_gpus)(std::string& error);
  // What rank 0 gives the others to connect with.
  std::string (*new_address)(std::string& error);
  // Called by every rank. The link lives as long as the process.
  DeviceLink* (*connect)(const std::string& address, int rank, int ranks,
                         int gpu, std::string& error);
};
inline constexpr char kNcclModuleSymbol[] = "kGearshiftNcclModule";

}  // namespace ge::parallel

#endif  // GEARSHIFT_ENGINE_PARALLEL_DEVICE_LINK_H_
