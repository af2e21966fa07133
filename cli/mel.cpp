#include "audio/mel_bank.h"
#include "audio/recipe.h"
#include "commands.h"
#include "console.h"
#include "core/check.h"
#include "io/heatmap.h"
#include "io/npy.h"
#include "outputs.h"
#include "twiddle/io.h"

namespace twiddle::cli {
namespace {

namespace fs = std::filesystem;

/// The .npy file for each input, if it gets one.
std::vector<OptionalPath> array_paths(const MelOptions& options) {
  if (options.inputs.size() > 1 && (options.output || options.png)) {
    throw UsageError("-o and --png take one input; use --out-dir for several");
  }
  if (options.output || (options.png && !options.out_dir)) return {options.output};
  std::vector<OptionalPath> paths;
  for (const std::string& input : options.inputs) {
    if (input == "-") throw UsageError("standard input has no name; give -o");
    paths.emplace_back(fs::path(options.out_dir.value_or("")) / fs::path(input).stem() += ".npy");
  }
  return paths;
}

audio::LogMel make_plan(const MelOptions& options) {
  audio::Recipe recipe = audio::preset(options.preset);
  recipe.n_mels = options.n_mels.value_or(recipe.n_mels);
  if (options.pad_to) recipe.pad_to = options.pad_to;
  try {
    audio::validate(recipe);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
  const DevicePreference preference(options.device);
  audio::LogMel mel(recipe, preference);
  for (const std::string& warning : mel.warnings()) tell("warning: " + warning);
  if (!preference.is_automatic() && mel.device() != preference.devices()[0]) tell(mel.placement());
  return mel;
}

std::string draw(const audio::Recipe& recipe, const View<const float>& features) {
  const double seconds = static_cast<double>(features.shape()[1] * recipe.hop_length) /
                         static_cast<double>(recipe.sample_rate);
  io::Axis frequency{.title = "Frequency (Hz, mel scale)", .ticks = {}};
  constexpr Index kSteps = 8;
  for (Index step = 0; step <= kSteps; ++step) {
    const Index band = step * (recipe.n_mels - 1) / kSteps;
    frequency.ticks.push_back(
        {(static_cast<double>(band) + 0.5) / static_cast<double>(recipe.n_mels),
         fmt::format("{:.0f}", audio::band_frequency(recipe, band))});
  }
  return io::heatmap_png(features, io::linear_axis("Time (s)", 0, seconds, 12), frequency,
                         "Log-mel");
}

Array<float> extract(const audio::LogMel& mel, const std::string& input, int threads) {
  const io::Audio audio = [&] {
    const Hush hush;
    return io::load_audio(input, mel.recipe().sample_rate);
  }();
  Array<float> features;
  try {
    require(!audio.samples.empty() || audio.warnings.empty(),
            "it is cut short, and has no samples");
    features = mel(audio.samples, {.threads = threads});
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", quote(input), error.what());
  }
  for (const std::string& warning : audio.warnings) tell("warning: " + warning);
  return features;
}

void convert(const audio::LogMel& mel, const std::string& input, const OptionalPath& array_path,
             const MelOptions& options) {
  const Array<float> features = extract(mel, input, options.threads);
  if (std::error_code error;
      options.out_dir && !fs::create_directories(*options.out_dir, error) && error) {
    fail_io(error.value(), "create the folder", *options.out_dir);
  }
  std::optional<AtomicFile> array = open_output(array_path);
  std::optional<AtomicFile> picture = open_output(options.png);
  if (array) io::write_npy(*array, features);
  if (picture) picture->write(draw(mel.recipe(), features));
  if (array) array->commit();
  if (picture) picture->commit();

  if (is_standard_output(array_path) || is_standard_output(options.png)) return;
  const std::string targets =
      array_path && options.png ? fmt::format("{} and {}", quote(*array_path), quote(*options.png))
                                : quote(array_path.value_or(options.png.value_or("")));
  print(fmt::format("{} mels x {} frames in {}\n", features.shape()[0], features.shape()[1],
                    targets));
}

}  // namespace

int run_mel(const MelOptions& options) {
  const std::vector<OptionalPath> arrays = array_paths(options);
  std::vector<OptionalPath> outputs = arrays;
  outputs.push_back(options.png);
  require_distinct(options.inputs, outputs);
  require_no_terminal(outputs);

  const audio::LogMel mel = make_plan(options);
  const Progress progress;
  int status = 0;
  for (Index i = 0; i < std::ssize(arrays); ++i) {
    progress(i, std::ssize(arrays));
    try {
      convert(mel, options.inputs[i], arrays[i], options);
    } catch (const Error& error) {
      tell(error.what());
      status = kExitFailure;
    }
  }
  return status;
}

}  // namespace twiddle::cli
