#include "mel_file.h"

#include <cmath>
#include <cstring>

#include "audio/mel/mel_bank.h"
#include "audio/mel/recipe.h"
#include "core/check.h"
#include "io/npy.h"
#include "report/heatmap.h"

namespace twiddle::cli {

MelFile::MelFile(const audio::LogMel& mel, const std::string& input, int threads,
                 const Recording::Stage& stage)
    : recipe_(mel.recipe()), store_(audio::first_pass_rows(recipe_), recipe_.time_major) {
  constexpr Index kChunkSamples = Index{1} << 20;  // Enough for many threads, or a GPU.
  Recording recording(input, recipe_.sample_rate);
  const Index chunk_samples =
      std::min(kChunkSamples, kChunkSamples / recipe_.n_mels * recipe_.hop_length);
  std::optional<audio::MelStream> stream;  // Most clips fit one chunk, and need none.
  std::vector<float> chunk;
  chunk.reserve(chunk_samples);
  const auto push = [&] {
    if (!stream) stream.emplace(mel.stream());
    recording.named([&] { store_.append(stream->push(chunk, threads)); });
    chunk.clear();
  };
  const Index length = recording.read(stage, [&](std::span<const float> block) {
    for (Index count = 0; !block.empty(); block = block.subspan(count)) {
      if (std::ssize(chunk) == chunk_samples) push();
      count = std::min<Index>(std::ssize(block), chunk_samples - std::ssize(chunk));
      chunk.insert(chunk.end(), block.begin(), block.begin() + count);
    }
  });
  if (stream) push();
  recording.named([&] {
    if (!stream) {
      features_ = whole_.emplace(mel(chunk, {.threads = threads}));
      return;
    }
    store_.append(stream->finish(threads));
    const View<float> frames = features_ = store_.finish();
    if (audio::defers_dct(recipe_))
      features_ = whole_.emplace(mel.normalized_shape(frames.shape()), Device::cpu());
    mel.normalize_into(frames, features_, {.threads = threads});
  });
  warnings_ = recording.warnings();
  if (length > recipe_.pad_to.value_or(length)) {
    const auto rate = static_cast<double>(recipe_.sample_rate);
    warnings_.push_back(fmt::format("{}: --pad-to keeps only the first {:.2f} s of its {:.2f} s",
                                    quote(input), static_cast<double>(*recipe_.pad_to) / rate,
                                    static_cast<double>(length) / rate));
  }
}

std::string MelFile::size() const {
  const Shape shape = audio::by_band(recipe_, features_).shape();
  return fmt::format("{} {} x {} frames", shape[0], recipe_.n_mfcc ? "MFCCs" : "mels", shape[1]);
}

void MelFile::write_npy(AtomicFile& file) const { io::write_npy(file, features_); }

std::string MelFile::png() const {
  const View<const float> rows = audio::by_band(recipe_, features_);
  const Index count = rows.shape()[0];
  const double seconds = static_cast<double>(rows.shape()[1] * recipe_.hop_length) /
                         static_cast<double>(recipe_.sample_rate);
  report::Axis axis{.title = recipe_.n_mfcc ? "Coefficient" : "Frequency (Hz, mel scale)",
                    .ticks = {}};
  constexpr Index kSteps = 8;
  for (Index step = 0; step <= kSteps; ++step) {
    const Index row = step * (count - 1) / kSteps;
    const double label =
        recipe_.n_mfcc ? static_cast<double>(row) : audio::band_frequency(recipe_, row);
    axis.ticks.push_back({(static_cast<double>(row) + 0.5) / static_cast<double>(count),
                          fmt::format("{:.0f}", label)});
  }
  const bool is_power = recipe_.log == audio::Log::none && !recipe_.n_mfcc;
  return report::heatmap_png(rows, report::linear_axis("Time (s)", 0, seconds, 12), axis,
                             recipe_.n_mfcc ? "MFCC"
                             : is_power     ? "Mel power (dB)"
                                            : "Log-mel",
                             {.is_logarithmic = is_power});
}

bool MelFile::is_in(const std::filesystem::path& path) const {
  const Descriptor file = open_input(path);
  const std::string header = io::npy_header(features_);
  if (read_up_to(file, header.size(), path) != header) return false;
  constexpr Index kBlock = Index{1} << 16;
  double error = 0;
  double norm = 0;
  for (Index first = 0; first < features_.size(); first += kBlock) {
    std::vector<float> stored(std::min(kBlock, features_.size() - first));
    const std::string bytes = read_up_to(file, stored.size() * sizeof(float), path);
    if (bytes.size() != stored.size() * sizeof(float)) return false;
    std::memcpy(stored.data(), bytes.data(), bytes.size());
    for (const float* own = features_.data() + first; const double value : stored) {
      const double difference = value - *own++;
      if (std::isnan(difference)) continue;
      error += difference * difference;
      norm += value * value;
    }
  }
  return error <= 1e-8 * norm;
}

}  // namespace twiddle::cli
