#include "api/cli/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <utility>

#include "base/strings.h"

namespace ge::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kInterval = std::chrono::milliseconds(500);
constexpr char kEraseLine[] = "\r\x1b[K";

bool HasTerminal() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 &&
         (kind == nullptr || kind != std::string_view("dumb"));
}

struct ProgressLine {
  void Erase() {
    if (std::exchange(visible, false)) std::fputs(kEraseLine, stderr);
  }

  void Draw() {
    const auto elapsed =
        std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - start);
    const auto percent = static_cast<int>(std::min(fraction.load(), 1.0) * 100);
    std::string text =
        StrCat(phase, ": ", percent > 0 ? StrCat(percent, "%, ") : "",
               elapsed.count(), " s");
    // A line that wraps could not be erased.
    winsize size = {};
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
      text.resize(std::min<size_t>(text.size(), size.ws_col - 1));
    }
    std::fputs(StrCat(kEraseLine, text).c_str(), stderr);
    visible = true;
  }

  void DrawUntilEnded() {
    std::unique_lock lock(mutex);
    while (!ended.wait_for(lock, kInterval, [this] { return phase.empty(); }))
      Draw();
  }

  std::mutex mutex;
  std::condition_variable ended;
  std::string phase;  // Empty while there is none.
  Clock::time_point start;
  std::atomic<double> fraction = 0;
  bool visible = false;
  std::thread drawer;
};

ProgressLine& TheLine() {
  static auto* const kLine = new ProgressLine;
  return *kLine;
}

}  // namespace

void ShowProgress(std::string phase) {
  ProgressLine& line = TheLine();
  const std::scoped_lock lock(line.mutex);
  line.phase = std::move(phase);
  line.start = Clock::now();
  line.fraction = 0;
  if (!line.drawer.joinable() && HasTerminal()) {
    line.drawer = std::thread(&ProgressLine::DrawUntilEnded, &line);
  }
}

void SetProgress(double fraction) {
  TheLine().fraction.store(fraction, std::memory_order_relaxed);
}

std::unique_lock<std::mutex> PauseProgress() {
  std::unique_lock lock(TheLine().mutex);
  TheLine().Erase();
  return lock;
}

void EndProgress() {
  ProgressLine& line = TheLine();
  {
    const auto paused = PauseProgress();
    line.phase.clear();
  }
  line.ended.notify_one();
  if (line.drawer.joinable()) line.drawer.join();
}

}  // namespace ge::cli
