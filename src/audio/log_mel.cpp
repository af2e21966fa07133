#include <algorithm>

#include "audio/backend.h"
#include "core/check.h"
#include "core/layout.h"
#include "placement/placement.h"
#include "twiddle/audio.h"

namespace twiddle::audio {

struct LogMel::State {
  Recipe recipe;
  Placement placement;
  std::unique_ptr<Backend> backend;
  std::vector<std::string> warnings;
};

LogMel::LogMel(const Recipe& recipe, const DevicePreference& device) {
  validate(recipe);
  auto state = std::make_shared<State>();
  state->recipe = recipe;
  const std::vector<MelFilter> bank = make_mel_bank(recipe);
  if (const auto empty = std::ranges::count_if(bank, &MelFilter::is_empty); empty > 0) {
    state->warnings.push_back(
        fmt::format("{} of the {} mel filters are empty; lower n_mels or fmax, or raise n_fft",
                    empty, recipe.n_mels));
  }
  state->placement = place(device, [&](Device candidate) {
    state->backend = candidate.is_cpu() ? make_cpu_backend(recipe, bank)
                                        : make_gpu_backend(recipe, bank, candidate);
  });
  state_ = std::move(state);
}

Array<float> LogMel::operator()(const View<const float>& samples, const RunOptions& options) const {
  Array<float> features(output_shape(samples.shape()), samples.device());
  run(samples, features, options);
  return features;
}

void LogMel::run(const View<const float>& samples, const View<float>& features,
                 const RunOptions& options) const {
  require_output_layout("the output", features, output_shape(samples.shape()));
  require_reachable("the input", samples.device(), device());
  require_reachable("the output", features.device(), device());
  require(!may_overlap(samples, features),
          "the output overlaps the samples; expected its own memory");
  if (features.size() > 0) state_->backend->run(samples, features, options);
}

Index LogMel::frames(Index length) const { return frame_clip(recipe(), length).frames; }

Shape LogMel::output_shape(const Shape& samples) const {
  require(samples.rank() > 0, "samples is a scalar; expected an array of shape [..., samples]");
  Shape shape = samples.leading(samples.rank() - 1);
  shape.push_back(recipe().n_mels);
  shape.push_back(frames(samples.back()));
  return shape;
}

Index LogMel::workspace_bytes(const Shape& samples, int threads) const {
  if (output_shape(samples).elements() == 0) return 0;
  return state_->backend->workspace_bytes(samples, threads);
}

const Recipe& LogMel::recipe() const { return state_->recipe; }
Device LogMel::device() const { return state_->placement.device; }
const std::string& LogMel::placement() const { return state_->placement.reason; }
std::string LogMel::schedule() const { return state_->backend->schedule(); }
const std::vector<std::string>& LogMel::warnings() const { return state_->warnings; }

}  // namespace twiddle::audio
