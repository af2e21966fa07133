#include "parsers.h"

#include <algorithm>
#include <random>

#include <gtest/gtest.h>

namespace twiddle::test {

void PrintTo(const Parser& parser, std::ostream* out) { *out << parser.name; }

namespace {

using Parsers = testing::TestWithParam<Parser>;

TEST_P(Parsers, AcceptTheirExamples) {
  for (const std::string& example : GetParam().examples()) EXPECT_NO_THROW(GetParam().use(example));
}

TEST_P(Parsers, UseOrRefuseDamagedInput) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): failures must repeat.
  int refusals = 0;
  for (const std::string& example : GetParam().examples()) {
    for (int trial = 0; trial < 100; ++trial) {
      std::string input = example;
      input[random() % input.size()] = static_cast<char>(random());
      if (trial % 4 == 0) input.resize(random() % input.size());
      EXPECT_NO_THROW(refusals += GetParam().accepts(input) ? 0 : 1) << "trial " << trial;
    }
  }
  EXPECT_GT(refusals, 0);
}

INSTANTIATE_TEST_SUITE_P(All, Parsers, testing::ValuesIn(parsers().begin(), parsers().end()),
                         testing::PrintToStringParamName());

TEST(Findings, JsonIntegersMustBeWholeAndFit) {
  for (const auto& [name, field] : {std::pair("report", "\"format_version\":"),
                                    {"report", "\"seed\":"},
                                    {"report", "\"n_fft\":"},
                                    {"calibration", "\"threads\":"}}) {
    const Parser& parser = *std::ranges::find(parsers(), std::string_view(name), &Parser::name);
    const std::string example = parser.examples().front();
    const std::size_t start = example.find(field) + std::string_view(field).size();
    const auto accepts = [&](const char* number) {
      return parser.accepts(
          std::string(example).replace(start, example.find(',', start) - start, number));
    };
    EXPECT_TRUE(accepts("1.0")) << field;
    for (const char* number : {"7.8e19", "-1e300", "9223372036854775808", "1.5"})
      EXPECT_FALSE(accepts(number)) << field << number;
  }
}

}  // namespace
}  // namespace twiddle::test
