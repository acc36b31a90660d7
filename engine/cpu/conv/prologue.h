#ifndef GEARSHIFT_ENGINE_CPU_CONV_PROLOGUE_H_
#define GEARSHIFT_ENGINE_CPU_CONV_PROLOGUE_H_

#include <optional>
#include <span>

#include "engine/kernel/epilogue.h"
#include "graph/graph.h"

namespace ge::cpu {

// What a 1x1 convolution can do to its input as it reads it:
//
//   clamp(image * scale + shift)
//
// The scale and the shift have an element for each channel. A batch norm before
// its convolution has this form, and so has the gate of squeeze-and-excite.
struct Prologue {
  // The prologue that consists of exactly `nodes`.
  static std::optional<Prologue> Of(std::span<const ir::Node* const> nodes);

  const ir::Value* image = nullptr;
  const ir::Value* scale = nullptr;
  const ir::Value* shift = nullptr;  // May stay null.
  std::optional<engine::Clamp> clamp;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_CONV_PROLOGUE_H_
