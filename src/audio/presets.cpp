// Each library's features, as data.
#include <array>

#include <fmt/ranges.h>

#include "core/check.h"
#include "twiddle/audio/recipe.h"

namespace twiddle::audio {
namespace {

struct Preset {
  std::string_view name;
  Recipe recipe;
};

constexpr std::nullopt_t kNone = std::nullopt;

constexpr std::array<Preset, 7> kPresets = {{
    {"whisper", {}},
    {"librosa",
     {.sample_rate = 22050,
      .n_fft = 2048,
      .hop_length = 512,
      .pad_mode = PadMode::constant,
      .drop_last_frame = false,
      .n_mels = 128,
      .fmax = kNone,
      .log = Log::db,
      .shift = 0,
      .scale = 1}},
    {"torchaudio",
     {.hop_length = 200,
      .drop_last_frame = false,
      .n_mels = 128,
      .fmax = kNone,
      .htk = true,
      .norm = MelNorm::none,
      .log = Log::none,
      .amin = 0,
      .top_db = kNone,
      .shift = 0,
      .scale = 1}},
    {"kaldi",
     {.n_fft = 512,
      .win_length = 400,
      .preemphasis = 0.97,
      .center = Center::no,
      .drop_last_frame = false,
      .remove_mean = true,
      .preemphasize_frames = true,
      .periodic_window = false,
      .window_power = 0.85,
      .center_window = false,
      .n_mels = 23,
      .fmin = 20,
      .fmax = kNone,
      .htk = true,
      .norm = MelNorm::none,
      .straight_in_mel = true,
      .log = Log::ln,
      .amin = 0x1p-23,
      .top_db = kNone,
      .shift = 0,
      .scale = 1,
      .time_major = true}},
    {"nemo",
     {.n_fft = 512,
      .win_length = 400,
      .preemphasis = 0.97,
      .pad_mode = PadMode::constant,
      .periodic_window = false,
      .fmax = kNone,
      .log = Log::ln,
      .log_offset = 0x1p-24,
      .amin = 0,
      .top_db = kNone,
      .standardize = true,
      .shift = 0,
      .scale = 1}},
    {"hifigan",
     {.sample_rate = 22050,
      .n_fft = 1024,
      .hop_length = 256,
      .center = Center::same,
      .drop_last_frame = false,
      .power = 1,
      .power_offset = 1e-9,
      .log = Log::ln,
      .amin = 1e-5,
      .top_db = kNone,
      .shift = 0,
      .scale = 1}},
    {"vocos",
     {.sample_rate = 24000,
      .n_fft = 1024,
      .hop_length = 256,
      .drop_last_frame = false,
      .power = 1,
      .n_mels = 100,
      .fmax = kNone,
      .htk = true,
      .norm = MelNorm::none,
      .log = Log::ln,
      .amin = 1e-7,
      .top_db = kNone,
      .shift = 0,
      .scale = 1}},
}};

}  // namespace

Recipe whisper(Index n_mels) { return {.n_mels = n_mels}; }

std::vector<std::string> preset_names() {
  std::vector<std::string> names;
  names.reserve(kPresets.size());
  for (const Preset& known : kPresets) names.emplace_back(known.name);
  return names;
}

Recipe preset(std::string_view name) {
  for (const Preset& known : kPresets) {
    if (known.name == name) return known.recipe;
  }
  reject("preset is {}; expected one of: {}", quote(name), fmt::join(preset_names(), ", "));
}

}  // namespace twiddle::audio
