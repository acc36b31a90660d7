#include "engine/runtime/lru_cache.h"

#include <memory>

#include "engine/runtime/shape_key.h"
#include "graph/host_tensor.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

TEST(LruCacheTest, EvictsWhatWasUsedLongestAgo) {
  LruCache<int, std::unique_ptr<int>, 2> cache;
  const auto* first = &cache.Insert(1, std::make_unique<int>(10));
  cache.Insert(2, std::make_unique<int>(20));
  EXPECT_TRUE(cache.is_full());
  EXPECT_EQ(cache.Find(1), first);
  cache.Insert(3, std::make_unique<int>(30));
  EXPECT_EQ(cache.Find(2), nullptr);
  EXPECT_EQ(cache.Find(1), first);
  EXPECT_EQ(**cache.Find(3), 30);
}

ShapeKey KeyOf(const std::vector<std::vector<int64_t>>& shapes) {
  ShapeKey key;
  for (const std::vector<int64_t>& dims : shapes) {
    key.AddShape(*AllocateTensor(DT_FLOAT, dims));
  }
  return key;
}

TEST(ShapeKeyTest, TellsWhereOneShapeEnds) {
  EXPECT_EQ(KeyOf({{2, 3}, {4}}), KeyOf({{2, 3}, {4}}));
  EXPECT_NE(KeyOf({{2, 3}, {4}}), KeyOf({{2}, {3, 4}}));
}

}  // namespace
}  // namespace ge::engine
