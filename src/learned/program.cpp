#include "learned/program.h"

#include <fmt/format.h>

#include "audio/mel/mel_bank.h"

namespace twiddle::learned {
namespace {

void fold_mask_into_correction(const Model& model, Path path, Program& program) {
  const Correction& correction = correction_of(model, path);
  const Index rows = 2 * program.bins;
  const Index given = model.options.radius;
  const auto weight = [&](Index row, Index offset) {
    const Index column = row + offset;
    if (column < 0 || column >= std::ssize(model.mask)) return 0.0F;
    if (correction.weights.empty()) return model.mask[column];
    return model.mask[column] * correction.weights[row * (2 * given + 1) + given + offset];
  };
  for (Index row = 0; row < rows; ++row) {
    for (Index offset = program.radius + 1; offset <= given; ++offset) {
      if (weight(row, offset) != 0 || weight(row, -offset) != 0) program.radius = offset;
    }
  }
  for (Index row = 0; row < rows; ++row) {
    for (Index offset = -program.radius; offset <= program.radius; ++offset) {
      program.weights.push_back(weight(row, offset));
      if (program.weights.back() != 0) program.is_read[(row + offset) / 2] = true;
    }
    program.bias.push_back(correction.bias.empty() ? 0 : correction.bias[row]);
  }
  if (program.radius == 0 && std::ranges::count(program.weights, 1.0F) == rows &&
      std::ranges::count(program.bias, 0.0F) == rows) {
    program.weights.clear();
    program.bias.clear();
  }
}

bool keeps_symmetry(const Model& model, const std::vector<Gate>& gates, int stage) {
  const Index count = model.options.n_fft / 2;
  const Index half = Index{1} << stage;
  const auto twiddle = [&](Index b) { return static_cast<float>(gates[b]) * model.twiddles[b]; };
  for (Index b = stage * count; b < (stage + 1) * count; ++b) {
    const Index k = b % half;
    const std::complex<float> mirror = k == 0 ? twiddle(b) : -twiddle(b + half - 2 * k);
    if (gates[b] == Gate::skip || twiddle(b) != std::conj(mirror)) return false;
  }
  return true;
}

}  // namespace

Program::Program(const Model& model, Path path, Index bins)
    : topology(model.options.n_fft), bins(bins), is_read(topology.points) {
  fold_mask_into_correction(model, path, *this);

  const std::vector<Gate>& gates = gates_of(model, path);
  for_each_live_butterfly(
      topology, gates, {is_read.begin(), is_read.end()},
      [&](Index b, Topology::Joint joint, bool needs_p, bool needs_q) {
        butterflies.push_back(
            {joint, static_cast<float>(gates[b]) * model.twiddles[b], needs_p, needs_q});
      });
  std::ranges::reverse(butterflies);
  while (symmetric_stages < topology.stages && keeps_symmetry(model, gates, symmetric_stages))
    ++symmetric_stages;
}

float Program::weight(Index row, Index column) const {
  if (row >= 2 * bins || std::abs(column - row) > radius) return 0;
  return weights[row * (2 * radius + 1) + radius + column - row];
}

std::string Program::description() const {
  return fmt::format("{} of {} butterflies{}", butterflies.size(), topology.butterflies(),
                     !is_corrected() ? ""
                     : radius == 0   ? " and an affine correction"
                                     : fmt::format(" and a band of radius {}", radius));
}

Index Program::flops() const {
  const Index taps = std::ssize(weights) - std::ranges::count(weights, 0.0F);
  return kButterflyFlops * std::ssize(butterflies) + 2 * taps;
}

Index flops_per_frame(const Program& program, const ModelOptions& options) {
  Index flops = options.n_fft + program.flops() + 3 * program.bins;
  for (const audio::MelFilter& filter : audio::make_mel_bank(frames_recipe(options)))
    flops += 2 * std::ssize(filter.weights) + 1;
  return flops;
}

}  // namespace twiddle::learned
