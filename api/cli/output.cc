#include "api/cli/output.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "api/cli/progress.h"

namespace ge::cli {
namespace {

// The errno of the first write to stdout that failed.
int print_error = 0;

// Counts code points: every byte but UTF-8's continuation bytes.
size_t Width(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

// A file or a pipe has no limit.
size_t ScreenWidth() {
  winsize size = {};
  const bool is_known =
      ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return is_known ? size.ws_col : SIZE_MAX;
}

// `text` in `width` code points, without its middle: names differ at both ends.
std::string Shortened(std::string_view text, size_t width) {
  constexpr std::string_view kEllipsis = "..";
  const size_t full = Width(text);
  if (full <= width) return std::string(text);
  const size_t head = (width - kEllipsis.size()) / 2;
  const size_t tail = width - kEllipsis.size() - head;
  std::string kept;
  size_t seen = 0;
  for (const char c : text) {
    const bool starts = (c & 0xC0) != 0x80;
    if (starts && seen++ == head) kept += kEllipsis;
    if (seen <= head || seen > full - tail) kept += c;
  }
  return kept;
}

// UTF-8 without the control characters U+0080 to U+009F.
bool IsHarmlessUtf8(std::string_view text) {
  for (size_t at = 0; at < text.size();) {
    const auto first = static_cast<uint8_t>(text[at++]);
    if (first < 0x80) continue;
    if (first < 0xC2 || first > 0xF4) return false;
    // The second byte rules out controls, long forms and surrogates.
    uint8_t low = first == 0xC2 || first == 0xE0 ? 0xA0 : 0x80;
    if (first == 0xF0) low = 0x90;
    uint8_t high = first == 0xED ? 0x9F : 0xBF;
    if (first == 0xF4) high = 0x8F;
    for (int left = std::countl_one(first) - 1; left > 0; --left) {
      if (at == text.size()) return false;
      const auto next = static_cast<uint8_t>(text[at++]);
      if (next < std::exchange(low, 0x80) || next > std::exchange(high, 0xBF)) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

void Print(std::string_view text) {
  EndProgress();
  if (print_error != 0) return;
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() ||
      std::fflush(stdout) != 0) {
    print_error = errno;
  }
}

absl::Status PrintStatus() {
  if (print_error == 0 || print_error == EPIPE) return absl::OkStatus();
  return absl::ErrnoToStatus(print_error, "cannot write to standard output");
}

void Note(std::string_view message) {
  const std::string line = StrCat(message, "\n");
  const auto paused = PauseProgress();
  std::fwrite(line.data(), 1, line.size(), stderr);
}

std::string Printable(std::string_view name) {
  if (!IsHarmlessUtf8(name)) return '"' + absl::CEscape(ToAbsl(name)) + '"';
  const bool plain =
      !name.empty() && std::ranges::none_of(name, absl::ascii_iscntrl);
  return plain ? std::string(name) : Quoted(name);
}

std::string FormatBytes(int64_t bytes) {
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB"};
  if (bytes < 1024) return StrCat(bytes, " B");
  double amount = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
  return StrCat(FormatFixed(amount, 1), " ", kUnits[unit]);
}

std::string FormatFixed(double value, int decimals) {
  return absl::StrFormat("%.*f", decimals, value);
}

std::string FormatType(const ir::ValueType& type) {
  return StrCat(type.is_optional ? "optional " : "",
                type.is_sequence ? "sequence of " : "", type.dtype, " ",
                type.shape ? FormatList(*type.shape) : "[*]");
}

void Table::AddRow(std::vector<std::string> cells) {
  cells.resize(alignment_.size());
  for (std::string& cell : cells) {
    if (!cell.empty()) cell = Printable(cell);
  }
  rows_.push_back(std::move(cells));
}

// Numbers stay whole. The widest of the other columns give way.
void Table::FitToScreen(std::vector<size_t>& widths, size_t indent) const {
  constexpr size_t kNarrowest = 6;
  const size_t screen = ScreenWidth();
  size_t total = std::accumulate(widths.begin(), widths.end(),
                                 indent + 2 * (widths.size() - 1));
  for (; total > screen; --total) {
    size_t* widest = nullptr;
    for (size_t i = 0; i < widths.size(); ++i) {
      if (alignment_[i] == 'l' && widths[i] > (widest ? *widest : kNarrowest)) {
        widest = &widths[i];
      }
    }
    if (widest == nullptr) return;
    --*widest;
  }
}

std::string Table::Render(std::string_view indent) const {
  std::vector<size_t> widths(alignment_.size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], Width(row[i]));
    }
  }
  FitToScreen(widths, indent.size());
  std::string text;
  for (const auto& row : rows_) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = Shortened(row[i], widths[i]);
      const std::string padding(widths[i] - Width(cell), ' ');
      line += alignment_[i] == 'r' ? padding + cell : cell + padding;
      line += "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += line + "\n";
  }
  return text;
}

}  // namespace ge::cli
