#ifndef GEARSHIFT_ENGINE_STATE_IN_PLACE_H_
#define GEARSHIFT_ENGINE_STATE_IN_PLACE_H_

#include <memory>
#include <optional>
#include <vector>

#include "engine/compile/model.h"
#include "engine/state/caches.h"
#include "engine/state/state_layout.h"

namespace ge::engine {

// A decoder that writes its caches in place, and takes their lengths as data.
// It shares the weights of the model that it was made of.
// It serves sequences without padding, and always takes the cache's branch.
//
// It has that model's inputs, with whole Caches for the cached ones, and then
// three more: the lengths of the sequences before the run, as int64 of [batch];
// the same as a scalar, where they are equal; and the *ruler*, an empty tensor
// of [length, 0] for any shapes that still follow that length. It has that
// model's outputs too, but those of caches are empty. If it chooses tokens, its
// last two inputs and its last output are the rules, the marks and the result
// of ChooseToken.
struct InPlaceModel {
  std::shared_ptr<const Model> model;
  std::vector<CacheShape> caches;
  std::vector<size_t> cache_of_slot;  // For the slots that are caches.

  bool reads_mask = false;
  bool reads_ruler = false;
  // Whether the ruler may be longer than the sequences. One plan then serves
  // every length.
  bool pads = false;
  bool takes_unequal_lengths = false;
  // The output that it chooses tokens from, if it does.
  std::optional<size_t> logits;
  int64_t vocabulary = 0;
};

struct InPlaceOptions {
  DataType cache_type = DT_UNDEFINED;
  bool last_logits_only = false;
  bool chooses_tokens = false;  // Only a model on a device does.
};

// Nothing if the model does more with a cache than append to it and attend to
// it. The reason is then logged.
std::optional<InPlaceModel> MakeInPlace(const Model& model,
                                        const StateLayout& layout,
                                        const InPlaceOptions& options);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_STATE_IN_PLACE_H_
