#include "io/resampler.h"

#include <array>

#include "core/check.h"

namespace twiddle::io {
namespace {

/// A damaged header can claim any rate, and the output would grow in proportion.
constexpr Index kMostRatio = 1024;

}  // namespace

Resampler::Resampler(Index from_hz, Index to_hz) {
  require(from_hz <= kMostRatio * to_hz && to_hz <= kMostRatio * from_hz,
          "cannot resample from {} Hz to {} Hz; expected rates within {} times of each other",
          from_hz, to_hz, kMostRatio);
  const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
  soxr_error_t error = nullptr;
  stream_.reset(soxr_create(static_cast<double>(from_hz), static_cast<double>(to_hz), 1, &error,
                            nullptr, &quality, nullptr));
  if (error != nullptr) reject("cannot resample from {} Hz to {} Hz: {}", from_hz, to_hz, error);
}

void Resampler::push(std::span<const float> input, std::vector<float>& output) {
  const float* const end_of_stream = nullptr;
  const bool finishing = input.empty();
  std::array<float, 4096> block;
  std::size_t made = 0;
  do {
    std::size_t used = 0;
    const soxr_error_t error = soxr_process(stream_.get(), finishing ? end_of_stream : input.data(),
                                            input.size(), &used, block.data(), block.size(), &made);
    if (error != nullptr) reject("cannot resample: {}", error);
    output.insert(output.end(), block.begin(), block.begin() + made);
    input = input.subspan(used);
  } while (!input.empty() || (finishing && made > 0));
}

}  // namespace twiddle::io
