#include "unittest/engine/parallel/ranks.h"

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <map>
#include <thread>

#include "unittest/status_matchers.h"

namespace ge::parallel {
namespace {

using Bytes = std::vector<uint8_t>;

struct Post {
  std::mutex mutex;
  std::condition_variable arrived;
  std::map<std::pair<int, int>, std::deque<Bytes>> boxes;  // By from and to.
};

template <typename T>
void Accumulate(const Bytes& term, uint8_t* sum) {
  for (size_t i = 0; i < term.size() / sizeof(T); ++i) {
    reinterpret_cast<T*>(sum)[i] += reinterpret_cast<const T*>(term.data())[i];
  }
}

class ThreadTransport final : public Transport {
 public:
  ThreadTransport(Post& post, int rank, int ranks)
      : post_(post), rank_(rank), ranks_(ranks) {}

  int rank() const override { return rank_; }
  int ranks() const override { return ranks_; }

  void Send(std::span<const uint8_t> bytes, int to) override {
    const std::scoped_lock lock(post_.mutex);
    post_.boxes[{rank_, to}].emplace_back(bytes.begin(), bytes.end());
    post_.arrived.notify_all();
  }

  void Receive(std::span<uint8_t> bytes, int from) override {
    std::unique_lock lock(post_.mutex);
    std::deque<Bytes>& box = post_.boxes[{from, rank_}];
    post_.arrived.wait(lock, [&] { return !box.empty(); });
    ASSERT_EQ(box.front().size(), bytes.size());
    std::ranges::copy(box.front(), bytes.begin());
    box.pop_front();
  }

  void Broadcast(std::span<uint8_t> bytes, int from) override {
    if (rank_ != from) return Receive(bytes, from);
    for (int to = 0; to < ranks_; ++to) {
      if (to != from) Send(bytes, to);
    }
  }

  void AllGather(uint8_t* all, std::span<const int64_t> offsets) override {
    for (int r = 0; r < ranks_; ++r) {
      Broadcast({all + offsets[r], all + offsets[r + 1]}, r);
    }
  }

  void AllReduce(const uint8_t* term, uint8_t* sum, int64_t count,
                 Summand type) override {
    const bool wide = type == Summand::kFloat64 || type == Summand::kInt64;
    const Bytes own(term, term + count * (wide ? 8 : 4));
    std::fill_n(sum, own.size(), 0);
    for (int r = 0; r < ranks_; ++r) {
      Bytes next = own;
      Broadcast(next, r);
      if (type == Summand::kFloat32) Accumulate<float>(next, sum);
      if (type == Summand::kFloat64) Accumulate<double>(next, sum);
      if (type == Summand::kInt32) Accumulate<int32_t>(next, sum);
      if (type == Summand::kInt64) Accumulate<int64_t>(next, sum);
    }
  }

 private:
  Post& post_;
  int rank_;
  int ranks_;
};

}  // namespace

void OnRanks(int count, const std::function<void(Group&)>& body) {
  if (std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr) {
    ASSERT_OK_AND_ASSIGN(Group* const world, Group::World());
    if (world->rank().count == count) body(*world);
    return;
  }
  Post post;
  std::vector<std::jthread> threads;
  for (int rank = 0; rank < count; ++rank) {
    threads.emplace_back([&, rank] {
      ThreadTransport transport(post, rank, count);
      Group group(transport);
      body(group);
    });
  }
}

}  // namespace ge::parallel
