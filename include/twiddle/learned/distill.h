#pragma once

#include <functional>
#include <span>

#include "twiddle/learned/model.h"

namespace twiddle::learned {

struct DistillOptions {
  Index n_fft = 512;
  Index n_mels = 40;
  Index sample_rate = 16000;
  /// The most RMS error of the log-mel, on held-out audio. An error of 0.1 is 1 dB.
  double max_error = 0.1;
  int threads = 0;
  /// Called on the caller's thread. It may throw to end the search.
  std::function<void(Index done, Index total)> progress = {};
};

struct Candidate {
  Model model;
  /// The RMS error of its log-mel on the held-out frames.
  double error;
  Index butterflies;
  Index flops_per_frame;
};

struct Distillation {
  /// From the fewest flops to the most.
  std::vector<Candidate> candidates;
  /// The first of them that is within `max_error`.
  Index chosen;
  Index training_frames;
  Index held_out_frames;
};

/// Prunes the mel path for audio like `clips`, each of which is one axis of host samples. A
/// quarter of each clip, in four runs, is held out: nothing is fitted to it. The spectrum path
/// stays exact. Any number of threads gives the same models. Throws if even the whole network
/// rounds by more than `max_error`.
Distillation distill(std::span<const View<const float>> clips, const DistillOptions& options);

}  // namespace twiddle::learned
