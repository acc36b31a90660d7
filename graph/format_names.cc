#include "graph/format_names.h"

#include <algorithm>
#include <array>
#include <bit>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"

namespace ge {
namespace {

// Indexed by Format.
constexpr std::array<std::string_view, FORMAT_END> kNames = {
    "NCHW",
    "NHWC",
    "ND",
    "NC1HWC0",
    "FRACTAL_Z",
    "NC1C0HWPAD",
    "NHWC1C0",
    "FSR_NCHW",
    "FRACTAL_DECONV",
    "C1HWNC0",
    "FRACTAL_DECONV_TRANSPOSE",
    "FRACTAL_DECONV_SP_STRIDE_TRANS",
    "NC1HWC0_C04",
    "FRACTAL_Z_C04",
    "CHWN",
    "FRACTAL_DECONV_SP_STRIDE8_TRANS",
    "HWCN",
    "NC1KHKWHWC0",
    "BN_WEIGHT",
    "FILTER_HWCK",
    "HASHTABLE_LOOKUP_LOOKUPS",
    "HASHTABLE_LOOKUP_KEYS",
    "HASHTABLE_LOOKUP_VALUE",
    "HASHTABLE_LOOKUP_OUTPUT",
    "HASHTABLE_LOOKUP_HITS",
    "C1HWNCoC0",
    "MD",
    "NDHWC",
    "FRACTAL_ZZ",
    "FRACTAL_NZ",
    "NCDHW",
    "DHWCN",
    "NDC1HWC0",
    "FRACTAL_Z_3D",
    "CN",
    "NC",
    "DHWNC",
    "FRACTAL_Z_3D_TRANSPOSE",
    "FRACTAL_ZN_LSTM",
    "FRACTAL_Z_G",
    "RESERVED",
    "ALL",
    "NULL",
    "ND_RNN_BIAS",
    "FRACTAL_ZN_RNN",
    "NYUV",
    "NYUV_A",
    "NCL"};

struct Alias {
  std::string_view name;
  Format format;
};
constexpr auto kAliases = std::to_array<Alias>({
    {"5HD", FORMAT_NC1HWC0},
    {"6HD", FORMAT_NDC1HWC0},
    {"NZ", FORMAT_FRACTAL_NZ},
    {"FRAC_NZ", FORMAT_FRACTAL_NZ},
    {"ZZ", FORMAT_FRACTAL_ZZ},
    {"FZ", FORMAT_FRACTAL_Z},
    {"FRAC_Z", FORMAT_FRACTAL_Z},
    {"FZ_3D", FORMAT_FRACTAL_Z_3D},
    {"FZ_C04", FORMAT_FRACTAL_Z_C04},
    {"OIHW", FORMAT_NCHW},
    {"OHWI", FORMAT_NHWC},
    {"HWIO", FORMAT_HWCN},
    {"CHANNELS_FIRST", FORMAT_NCHW},
    {"CHANNELS_LAST", FORMAT_NHWC},
});

// Upper case, without separators or the enumerator's prefix.
std::string Canonical(std::string_view name) {
  std::string text = absl::AsciiStrToUpper(ToAbsl(name));
  std::erase_if(text, [](char c) { return c == '_' || c == '-' || c == ' '; });
  if (text.starts_with("FORMAT")) text.erase(0, 6);
  return text;
}

absl::StatusOr<Format> ParsePrimary(std::string_view name) {
  const std::string wanted = Canonical(name);
  for (size_t i = 0; i < kNames.size(); ++i) {
    if (Canonical(kNames[i]) == wanted) return static_cast<Format>(i);
  }
  for (const Alias& alias : kAliases) {
    if (Canonical(alias.name) == wanted) return alias.format;
  }
  // As ToString() spells one that has no name.
  if (uint32_t number = 0; name.starts_with("FORMAT") &&
                           absl::SimpleAtoi(wanted, &number) &&
                           number <= 0xFF) {
    return static_cast<Format>(number);
  }
  return InvalidArgument("unknown format ", Quoted(name),
                         "; expected a name such as ND, NCHW, NHWC, HWCN, "
                         "NC1HWC0, FRACTAL_Z or FRACTAL_NZ");
}

// Cuts "<mark><number>" off the end of `text`; 0 when there is none.
absl::StatusOr<int64_t> TakeSuffix(std::string_view& text, char mark) {
  const size_t at = text.rfind(mark);
  if (at == std::string_view::npos) return 0;
  int64_t number = 0;
  if (!absl::SimpleAtoi(ToAbsl(text.substr(at + 1)), &number)) {
    return InvalidArgument("expected a number after '", mark, "' in format ",
                           Quoted(text));
  }
  text = text.substr(0, at);
  return number;
}

}  // namespace

std::string ToString(Format format) {
  const Format primary = GetPrimaryFormat(format);
  std::string text = primary < FORMAT_END
                         ? std::string(kNames[primary])
                         : StrCat("FORMAT", static_cast<int>(primary));
  if (GetSubFormat(format) != 0) text += StrCat(":", GetSubFormat(format));
  if (GetC0Value(format) > 0) text += StrCat("/", GetC0Value(format));
  return text;
}

absl::StatusOr<Format> ParseFormat(std::string_view text) {
  GE_ASSIGN_OR_RETURN(const int64_t c0, TakeSuffix(text, '/'));
  GE_ASSIGN_OR_RETURN(const int64_t groups, TakeSuffix(text, ':'));
  GE_ASSIGN_OR_RETURN(const Format primary, ParsePrimary(text));
  return MakeFormat(primary, groups, c0);
}

absl::StatusOr<Format> MakeFormat(Format primary, int64_t groups, int64_t c0) {
  if (groups < 0 || groups > 0xFFFF) {
    return InvalidArgument("the group count must be from 1 to 65535, got ",
                           groups);
  }
  const auto bits = static_cast<uint64_t>(c0);
  if (c0 != 0 && (!std::has_single_bit(bits) || bits > 16384)) {
    return InvalidArgument("C0 must be a power of two up to 16384, got ", c0);
  }
  return GetFormatFromSubAndC0(primary, static_cast<int32_t>(groups),
                               static_cast<int32_t>(std::bit_width(bits)));
}

}  // namespace ge
