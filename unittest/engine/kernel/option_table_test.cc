#include "engine/kernel/option_table.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <concepts>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "engine/compile/compiled_file.h"
#include "gearshift/c_api.h"
#include "gearshift/gearshift.h"
#include "unittest/status_matchers.h"

// That the public structs have a field for every row is checked by the
// compiler. unittest/python/test_options.py checks the command and Python.
namespace ge::engine {
namespace {

static_assert(!std::is_default_constructible_v<OptionRow>,
              "a row must say what its option means for compiled files");

struct AnyField {
  template <typename T>
  operator T() const {  // NOLINT(google-explicit-constructor)
    std::abort();
  }
};

// An aggregate has as many fields as the most initializers that it accepts.
template <typename Struct, typename... Fields>
constexpr size_t CountFields() {
  if constexpr (requires { Struct{Fields()..., AnyField()}; }) {
    return CountFields<Struct, Fields..., AnyField>();
  } else {
    return sizeof...(Fields);
  }
}

// The number of different fields that the rows reach.
template <typename Struct>
size_t CountFieldsWithRows() {
  const Struct options = {};
  std::set<const void*> fields;
  ForEachOption(
      [&](const OptionRow& row, const auto& field) {
        EXPECT_TRUE(fields.insert(&field).second) << row.name;
      },
      options);
  return fields.size();
}

template <typename T>
constexpr bool kIsList = false;
template <typename T>
constexpr bool kIsList<std::vector<T>> = true;

// Each gives a field another valid value.
void Change(const OptionRow& /*row*/, bool& field) { field = !field; }
void Change(const OptionRow& row, int& field) {
  field = field == row.max ? row.min : row.max;
}
void Change(const OptionRow& row, std::string& field) {
  if (row.choices.empty()) {
    field += "x";
  } else {
    field = field == row.choices[0] ? row.choices[1] : row.choices[0];
  }
}
void Change(const OptionRow& /*row*/, std::shared_ptr<ThreadPool>& field) {
  field = std::make_shared<ThreadPool>(1);
}
template <typename T>
void Change(const OptionRow& /*row*/, std::vector<T>& field) {
  field.emplace_back();
}

TEST(OptionTableTest, EveryFieldOfTheEngineHasARow) {
  constexpr size_t kInternal = 1;
  EXPECT_EQ(CountFieldsWithRows<CompileOptions>() + kInternal,
            CountFields<CompileOptions>());
}

TEST(OptionTableTest, EveryFieldOfTheCppStructHasARow) {
  EXPECT_EQ(CountFieldsWithRows<ge::CompileOptions>(),
            CountFields<ge::CompileOptions>());
}

TEST(OptionTableTest, EveryFieldOfTheCStructHasARowOrIsALength) {
  const GsCompileOptions c = GS_COMPILE_OPTIONS_INIT;
  const CompileOptions engine;
  size_t lengths = 0;
  ForEachOption(
      [&]<typename T>(const OptionRow& row, const auto& field, const T&) {
        lengths += kIsList<T>;
        const size_t end = reinterpret_cast<const char*>(&field + 1) -
                           reinterpret_cast<const char*>(&c) +
                           (kIsList<T> ? sizeof(size_t) : 0);
        EXPECT_LE(end, c.struct_size)
            << "GS_COMPILE_OPTIONS_INIT leaves out " << row.name;
      },
      c, engine);
  constexpr size_t kStructSize = 1;
  EXPECT_EQ(kStructSize + CountFieldsWithRows<GsCompileOptions>() + lengths,
            CountFields<GsCompileOptions>());
}

TEST(OptionTableTest, ThePublicStructsHaveTheDefaultsOfTheEngine) {
  const GsCompileOptions c = GS_COMPILE_OPTIONS_INIT;
  const ge::CompileOptions cpp;
  const CompileOptions engine;
  ForEachOption(
      []<typename T>(const OptionRow& row, const T& usual, const auto& in_cpp,
                     const auto& in_c) {
        SCOPED_TRACE(row.name);
        if constexpr (std::integral<T>) {
          EXPECT_EQ(in_cpp, usual);
          EXPECT_EQ(in_c, usual);
        } else {
          EXPECT_EQ(in_c, nullptr);
        }
        if constexpr (std::same_as<T, std::string>) {
          EXPECT_EQ(in_cpp, usual);
        } else if constexpr (kIsList<T>) {
          EXPECT_TRUE(in_cpp.empty() && usual.empty());
        }
      },
      engine, cpp, c);
}

TEST(OptionTableTest, EachOptionAffectsCompiledFilesAsItsRowSays) {
  const std::string usual_target = TargetOf({});
  CompileOptions options;
  std::vector<std::string_view> in_key;
  ForEachOption(
      [&](const OptionRow& row, auto& field) {
        SCOPED_TRACE(row.name);
        const auto usual = field;
        Change(row, field);
        EXPECT_OK(CheckOptions(options));
        const bool changes_key = TargetOf(options) != usual_target;
        if (changes_key) in_key.push_back(row.name);
        EXPECT_EQ(changes_key, row.in_file.kind == FileRole::kInKey);
        EXPECT_EQ(!OptionsRulingOutFiles(options).empty(),
                  row.in_file.kind == FileRole::kRulesOut);
        field = usual;
      },
      options);
  EXPECT_THAT(in_key, testing::IsSupersetOf(
                          {"precision", "disabled_passes", "winograd"}));
}

TEST(OptionTableTest, TheKeyTellsListsApart) {
  EXPECT_NE(OptionsKey({.disabled_passes = {"A", "B"}}),
            OptionsKey({.disabled_passes = {"A,B"}}));
}

TEST(OptionTableTest, RefusesWhatARowDoesNotAllow) {
  EXPECT_THAT(CheckOptions({.precision = "fp8"}),
              FailsWith("unknown precision \"fp8\"; expected fp32, bf16, fp16 "
                        "or tf32"));
  EXPECT_THAT(CheckOptions({.precision = ""}), FailsWith("unknown precision"));
  EXPECT_THAT(CheckOptions({.parallel = "pipeline"}),
              FailsWith("unknown kind of parallelism \"pipeline\"; expected "
                        "data or model"));
  EXPECT_THAT(CheckOptions({.threads = kMaxThreads + 1}),
              FailsWith("thread count must be from 0 to 4096, got 4097"));
}

}  // namespace
}  // namespace ge::engine
