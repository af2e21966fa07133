#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "twiddle/array.h"
#include "twiddle/error.h"
#include "twiddle/run.h"

namespace twiddle::audio {

/// What lies beyond a clip's ends: its mirror image about the end sample, or zeros.
enum class PadMode { reflect, constant };

/// `slaney` gives every mel filter the same area; `none` gives each a peak of one.
enum class MelNorm { none, slaney };

/// How samples become log-mel features. Names follow librosa, and the defaults are Whisper's.
/// Set fields by name: later releases add more.
struct Recipe {
  Index sample_rate = 16000;
  Index n_fft = 400;
  /// The length of the periodic Hann window, which is centred in the frame. Default: `n_fft`.
  std::optional<Index> win_length = std::nullopt;
  Index hop_length = 160;
  /// Cuts each clip to this many samples, or fills it with zeros, before anything else.
  std::optional<Index> pad_to = std::nullopt;
  /// Fills the `n_fft / 2` samples that frames reach beyond each end.
  PadMode pad_mode = PadMode::reflect;
  bool drop_last_frame = true;
  Index n_mels = 80;
  double fmin = 0;
  /// In hertz, like `fmin`. Without a value, half the sample rate.
  std::optional<double> fmax = 8000;
  /// HTK's mel scale in place of Slaney's.
  bool htk = false;
  MelNorm norm = MelNorm::slaney;
  /// The floor under the mel power: features start as log10 max(power, amin).
  double amin = 1e-10;

  friend bool operator==(const Recipe&, const Recipe&) = default;
};

/// Whisper's recipe: 80 mels, or 128 from large-v3 on.
Recipe whisper(Index n_mels = 80);

/// The recipe with this name. Throws if there is none.
Recipe preset(std::string_view name);
std::vector<std::string> preset_names();

/// The fused log-mel front end: framing, window, real FFT, power, mel and log in one pass, then
/// Whisper's whole-clip step, (max(x, the clip's largest - 8) + 4) / 4.
///
/// Samples [..., L] give features [..., n_mels, frames(L)], with any strides on either side.
/// Each clip is independent of the others. A frame that holds a NaN or an infinity is NaN, and
/// the whole-clip step ignores it. Results are within 1e-4 of float64 on speech and on noise.
///
/// A GPU takes an `n_fft` of up to 4096 with no prime factor above 13.
///
/// A plan is immutable and cheap to copy, and any number of threads may run it at once.
class LogMel {
 public:
  explicit LogMel(const Recipe& recipe, const DevicePreference& device = Device::cpu());

  /// Returns the features in a new array, on the same device as the samples.
  Array<float> operator()(const View<const float>& samples, const RunOptions& options = {}) const;

  /// Writes the features in place. They must not overlap the samples, or themselves.
  void run(const View<const float>& samples, const View<float>& features,
           const RunOptions& options = {}) const;

  /// The frames in a clip of `length` samples. Throws, giving the shortest length, if too short.
  Index frames(Index length) const;
  Shape output_shape(const Shape& samples) const;
  Index workspace_bytes(const Shape& samples, int threads = 0) const;

  const Recipe& recipe() const;
  Device device() const;
  /// Why the plan is on `device()`.
  const std::string& placement() const;
  /// How the transform is factored, for people to read.
  std::string schedule() const;
  /// Doubts about a valid recipe, such as mel filters that cover no bin.
  const std::vector<std::string>& warnings() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace twiddle::audio
