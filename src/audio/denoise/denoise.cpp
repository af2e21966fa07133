#include "twiddle/audio/denoise.h"

#include "audio/denoise/denoiser.h"
#include "audio/denoise/gpu/denoise.h"
#include "audio/denoise/noise_survey.h"
#include "audio/frames/operands.h"
#include "core/batch.h"
#include "core/check.h"
#include "core/parallel.h"

namespace twiddle::audio {
namespace {

/// Passes on the samples of one clip of a batch, as dense chunks.
void for_each_chunk(const View<const float>& clips, Index clip, Denoiser::Sink take) {
  const Batch batch(clips, clips, clips.rank() - 1);
  const float* const samples = clips.data() + batch.offsets(clip).in;
  const Index length = clips.shape().back();
  std::array<float, 4096> chunk;
  for (Index first = 0; first < length; first += std::ssize(chunk)) {
    const Index count = std::min<Index>(std::ssize(chunk), length - first);
    for (Index i = 0; i < count; ++i) chunk[i] = samples[(first + i) * clips.strides().back()];
    take(std::span(chunk).first(count));
  }
}

}  // namespace

Array<float> denoise(const View<const float>& samples, double fs,
                     const std::optional<View<const float>>& noise, int threads,
                     const Transform& transform) {
  Array<float> clean(samples.shape(), samples.device());
  denoise_into(samples, clean, fs, noise, {.threads = threads}, transform);
  return clean;
}

void denoise_into(const View<const float>& samples, const View<float>& clean, double fs,
                  const std::optional<View<const float>>& noise, const RunOptions& options,
                  const Transform& transform) {
  const Shape batch = batch_shape("samples", samples.shape(), 1, "samples");
  require_operands(samples, clean, samples.shape());
  const auto require_beside = [&](std::string_view name, Device device) {
    if (device.is_cpu() || device == samples.device()) return;
    reject("{} is on {}; expected it on the host, or with the samples on {}", name,
           to_string(device), to_string(samples.device()));
  };
  require_beside("the output", clean.device());
  require_time_last("samples", samples.shape());
  if (noise) {
    require_beside("noise", noise->device());
    require(!may_overlap(*noise, clean), "the output overlaps the noise; expected its own memory");
    require_time_last("noise", noise->shape());
    if (noise->rank() != 1 && batch_shape("noise", noise->shape(), 1, "samples") != batch) {
      reject("noise has shape {}; expected one clip, or one for each of {}",
             to_string(noise->shape()), to_string(batch));
    }
  }
  if (!samples.device().is_cpu())
    return denoise_on(samples.device(), samples, noise, clean, denoising_frames(fs, transform),
                      options.stream);
  const Batch clips(clean, clean, clean.rank() - 1);
  parallel_for(batch.elements(), resolve_threads(options.threads), [&](Index clip, int /*slot*/) {
    NoiseSurvey survey(fs, transform);
    for_each_chunk(noise.value_or(samples), clip, [&](auto chunk) { survey.push(chunk); });
    Denoiser denoiser(fs, noise ? survey.mean_of_noise() : survey.mean_of_pauses(), transform);
    Index next = clips.offsets(clip).out;
    const auto keep = [&](std::span<const float> some) {
      for (const float sample : some)
        clean.data()[std::exchange(next, next + clean.strides().back())] = sample;
    };
    for_each_chunk(samples, clip, [&](auto chunk) { denoiser.push(chunk, keep); });
    denoiser.finish(keep);
  });
}

}  // namespace twiddle::audio
