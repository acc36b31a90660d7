#ifndef GEARSHIFT_ENGINE_RUNTIME_LRU_CACHE_H_
#define GEARSHIFT_ENGINE_RUNTIME_LRU_CACHE_H_

#include <algorithm>
#include <cstddef>
#include <list>
#include <utility>

namespace ge::engine {

// Keeps the values that were used last, up to a small capacity. Finding one
// allocates nothing. A value stays at its address until it is evicted.
template <typename Key, typename Value, size_t kCapacity>
class LruCache {
 public:
  // Returns null if `key` is absent. A value that is found becomes the most
  // recently used.
  Value* Find(const Key& key) {
    const auto found = std::ranges::find(entries_, key, &Entry::key);
    if (found == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found);
    return &found->value;
  }

  // The most recently used value, or null.
  const Value* newest() const {
    return entries_.empty() ? nullptr : &entries_.front().value;
  }

  bool is_full() const { return entries_.size() == kCapacity; }

  // Evicts the least recently used value if the cache is full.
  void MakeRoom() {
    if (is_full()) entries_.pop_back();
  }

  // `key` must not be in the cache.
  Value& Insert(Key key, Value value) {
    MakeRoom();
    entries_.push_front({std::move(key), std::move(value)});
    return entries_.front().value;
  }

 private:
  struct Entry {
    Key key;
    Value value;
  };

  std::list<Entry> entries_;  // The most recently used first.
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_RUNTIME_LRU_CACHE_H_
