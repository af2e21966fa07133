// Our packed `matmul` beside OpenBLAS's float32 product, from C++.
//
// Usage: bench_openblas [--json FILE]
#include <cmath>
#include <thread>

#include <cblas.h>
#include <fmt/format.h>

#include "core/check.h"
#include "measure/case.h"
#include "measure/table.h"
#include "pair.h"
#include "program.h"
#include "twiddle/moe.h"

namespace twiddle {
namespace {

constexpr int kRows = 256;
constexpr int kSize = 4096;

Array<float> random_matrix(Index rows, Index seed) {
  Array<float> matrix({rows, kSize});
  const std::span values(matrix.data(), matrix.size());
  measure::fill_random<float>(values, seed);
  for (float& value : values) value = static_cast<float>(BFloat16(value));  // Exact in any format.
  return matrix;
}

void require_agreement(const Array<float>& ours, const Array<float>& theirs) {
  double difference = 0;
  double total = 0;
  for (Index i = 0; i < ours.size(); ++i) {
    difference += std::pow(ours.data()[i] - theirs.data()[i], 2);
    total += std::pow(theirs.data()[i], 2);
  }
  require(std::sqrt(difference / total) < 2e-6, "matmul differs from OpenBLAS");
}

void compare(moe::Format format, int threads, measure::Report& report) {
  const Array<float> a = random_matrix(kRows, report.seed);
  const Array<float> b = random_matrix(kSize, report.seed + 1);
  const moe::Packed packed(b, format);
  const Array<float> our_product({kRows, kSize});
  const Array<float> their_product({kRows, kSize});
  openblas_set_num_threads(threads);
  const auto ours = [&] { moe::matmul(a, packed, our_product, {}, {.threads = threads}); };
  const measure::Contender theirs = measure::on_clock_of(Device::cpu(), [&] {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, kRows, kSize, kSize, 1, a.data(), kSize,
                b.data(), kSize, 0, their_product.data(), kSize);
  });
  const auto theirs_and_rest = [&](Index calls) {
    const double ms = theirs(calls);
    // Its idle workers spin for a while, and would slow ours.
    if (threads > 1) std::this_thread::sleep_for(std::chrono::milliseconds(120));
    return ms;
  };
  measure::Row row;
  row.kernel = "matmul";
  row.batch = kRows;
  row.shape = {kRows, kSize};
  row.dtype = fmt::format("{} packed", to_string(format));
  row.threads = threads;
  time_pair(report, row, measure::on_clock_of(Device::cpu(), ours), "OpenBLAS (float32)",
            theirs_and_rest);
  require_agreement(our_product, their_product);
}

measure::Report compare_all(const Arguments& arguments) {
  require(arguments.empty(), "expected no arguments, or --json FILE");
  measure::Report report = measure::start_report(21, 2, 0);
  report.versions["openblas"] = openblas_get_config();
  for (const moe::Format format : {moe::Format::f32, moe::Format::bf16}) {
    for (const int threads : {1, 2}) compare(format, threads, report);
  }
  fmt::print("{}", to_text(report));
  return report;
}

}  // namespace
}  // namespace twiddle

int main(int argc, char** argv) {
  return twiddle::run_program({argv, argv + argc}, twiddle::compare_all);
}
