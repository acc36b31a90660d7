// libFuzzer's entry points. --target=NAME chooses one of Targets().
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "unittest/fuzz/targets.h"

// NOLINTBEGIN(readability-identifier-naming): libFuzzer chose these names.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace ge::fuzz {
namespace {

const Target* target = nullptr;

// Small, or near a power of two.
uint64_t NumberFrom(std::mt19937_64& random) {
  if (random() % 3 != 0) return random() % 20 - 3;
  const uint64_t near = (uint64_t{1} << random() % 64) - random() % 2;
  return random() % 4 == 0 ? -near : near;
}

// Replaces a number of a text, so that the text stays well formed. Nothing if
// it has none.
std::optional<std::string> MutateNumber(std::string_view text, unsigned seed) {
  constexpr std::string_view kDigits = "0123456789";
  std::vector<size_t> starts;
  for (size_t i = 1; i < text.size(); ++i) {
    if (absl::ascii_isdigit(text[i]) && !absl::ascii_isalnum(text[i - 1])) {
      starts.push_back(i);
    }
  }
  if (starts.empty()) return std::nullopt;
  std::mt19937_64 random(seed);
  const size_t start = starts[random() % starts.size()];
  return std::string(text).replace(
      start, text.find_first_not_of(kDigits, start) - start,
      std::to_string(static_cast<int64_t>(NumberFrom(random))));
}

// Mutates protobuf messages field by field, without a schema, so that lengths
// stay right.
class WireMutator {
 public:
  explicit WireMutator(unsigned seed) : random_(seed) {}

  // Nothing if `bytes` are no message.
  std::optional<std::string> Mutate(std::string_view bytes) {
    std::vector<Field> fields = Parse(bytes);
    if (fields.empty()) return std::nullopt;
    const size_t index = Pick(fields);
    switch (random_() % 24) {
      case 0:
        fields.erase(fields.begin() + index);
        break;
      case 1:
        fields.insert(fields.begin() + index, Field(fields[index]));
        break;
      default:
        Change(fields[index]);
    }
    std::string message;
    for (const auto& [tag, content] : fields) {
      message += Varint(tag) +
                 (tag % 8 == kBytes ? Varint(content.size()) : "") + content;
    }
    return message;
  }

 private:
  enum WireType { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };
  struct Field {
    uint64_t tag;
    std::string content;
  };

  static std::string Varint(uint64_t number) {
    std::string bytes;
    for (; number >= 0x80; number >>= 7)
      bytes += static_cast<char>(number | 0x80);
    return bytes + static_cast<char>(number);
  }

  static std::optional<uint64_t> TakeVarint(std::string_view& bytes) {
    uint64_t number = 0;
    for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(bytes[0]);
      bytes.remove_prefix(1);
      number |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return number;
    }
    return std::nullopt;
  }

  static std::vector<Field> Parse(std::string_view bytes) {
    std::vector<Field> fields;
    while (!bytes.empty()) {
      const uint64_t tag = TakeVarint(bytes).value_or(0);
      std::optional<uint64_t> size;
      if (tag % 8 == kBytes) size = TakeVarint(bytes);
      if (tag % 8 == kFixed64) size = 8;
      if (tag % 8 == kFixed32) size = 4;
      if (std::string_view rest = bytes;
          tag % 8 == kVarint && TakeVarint(rest)) {
        size = bytes.size() - rest.size();
      }
      if (tag < 8 || !size || *size > bytes.size()) return {};
      fields.push_back({tag, std::string(bytes.substr(0, *size))});
      bytes.remove_prefix(*size);
    }
    return fields;
  }

  // Longer fields are likelier, up to a point.
  size_t Pick(const std::vector<Field>& fields) {
    std::vector<double> weights(fields.size());
    std::ranges::transform(fields, weights.begin(), [](const Field& field) {
      return std::clamp<size_t>(field.content.size(), 8, 256);
    });
    return std::discrete_distribution<size_t>(weights.begin(),
                                              weights.end())(random_);
  }

  void Change(Field& field) {
    std::string& content = field.content;
    if (field.tag % 8 == kVarint) {
      content = Varint(NumberFrom(random_));
    } else if (auto inner =
                   field.tag % 8 == kBytes ? Mutate(content) : std::nullopt) {
      content = *std::move(inner);
    } else if (!content.empty() && content.size() % 8 == 0 &&
               random_() % 2 == 0) {
      const uint64_t number = NumberFrom(random_);
      content.replace(random_() % content.size() / 8 * 8, 8,
                      reinterpret_cast<const char*>(&number), 8);
    } else {
      const size_t size = content.size();
      content.resize(size + (field.tag % 8 == kBytes ? 8 : 0));
      const size_t new_size = LLVMFuzzerMutate(
          reinterpret_cast<uint8_t*>(content.data()), size, content.size());
      if (field.tag % 8 == kBytes) content.resize(new_size);
    }
  }

  std::mt19937_64 random_;
};

}  // namespace
}  // namespace ge::fuzz

extern "C" [[gnu::visibility("default")]] int LLVMFuzzerInitialize(
    const int* argc, char*** argv) {
  for (const std::string_view argument : std::span(*argv, *argc)) {
    for (const ge::fuzz::Target& target : ge::fuzz::Targets()) {
      if (argument == ge::StrCat("--target=", target.name))
        ge::fuzz::target = &target;
    }
  }
  if (ge::fuzz::target != nullptr) return 0;
  std::fputs("expected --target=NAME; ./dev fuzz --help lists the names\n",
             stderr);
  std::exit(2);
}

extern "C" [[gnu::visibility("default")]] int LLVMFuzzerTestOneInput(
    const uint8_t* data, size_t size) {
  ge::fuzz::target->run({reinterpret_cast<const char*>(data), size})
      .IgnoreError();
  return 0;
}

extern "C" [[gnu::visibility("default")]] size_t LLVMFuzzerCustomMutator(
    uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const std::string_view message =
      bytes.substr(0, bytes.find(ge::fuzz::kParametersFollow));
  std::optional<std::string> mutant;
  if (seed % 4 != 0) mutant = ge::fuzz::WireMutator(seed).Mutate(message);
  if (seed % 4 > 1 && !mutant) mutant = ge::fuzz::MutateNumber(message, seed);
  if (mutant) *mutant += bytes.substr(message.size());
  if (!mutant || mutant->size() > max_size)
    return LLVMFuzzerMutate(data, size, max_size);
  std::ranges::copy(*mutant, data);
  return mutant->size();
}
// NOLINTEND(readability-identifier-naming)
