#include "unittest/engine/cpu/search/search_testing.h"

#include <random>

#include "engine/compile/session.h"
#include "formats/cast.h"
#include "ir/evaluate.h"
#include "unittest/status_matchers.h"

namespace ge::engine {

GeTensor Tabulate(DataType dtype, const std::vector<int64_t>& dims,
                  const std::function<double(int64_t)>& element) {
  std::vector<double> values(CountElements(dims).value());
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = element(i);
  return CastTensor(MakeTensor(dims, values), dtype).value();
}

std::function<double(int64_t)> Noise(double range, uint64_t seed) {
  return [range, random = std::mt19937_64(seed)](int64_t) mutable {
    return range * (static_cast<double>(random() >> 11) * 0x1p-52 - 1);
  };
}

void ExpectMatchesOn(const ir::Data& inputs, std::string_view nodes,
                     std::string_view kernel, double tolerance) {
  std::string text;
  for (size_t i = 0; i < inputs.size(); ++i) {
    text += StrCat(std::string(1, 'a' + i), ": ",
                   ToString(ExactType(inputs[i])), "\n");
  }
  text += nodes;
  SCOPED_TRACE(text);
  ASSERT_OK_AND_ASSIGN(const ir::Data expected,
                       EvaluateGraph(ir::ParseOrDie(text), inputs));
  for (const Isa isa : ThisProcessor().Isas()) {
    for (const int threads : {1, 3}) {
      SCOPED_TRACE(StrCat(isa, " on ", threads, " threads"));
      const auto model = CompileText(
          text, {.threads = threads,
                 .internal = {.processor = ThisProcessor().LimitedTo(isa)}});
      ASSERT_THAT(KernelsOf(*model), testing::Contains(kernel));
      ASSERT_OK_AND_ASSIGN(const ir::Data outputs, Session(model).Run(inputs));
      ASSERT_THAT(outputs, IsCloseTo(expected, tolerance));
    }
  }
}

}  // namespace ge::engine
