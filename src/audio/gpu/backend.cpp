// The log-mel plan on a GPU: one launch from samples to log-mel, and one for the whole-clip step.
#include "audio/backend.h"

#include "audio/gpu/kernels.h"
#include "core/check.h"
#include "core/integer.h"
#include "gpu/box.h"
#include "gpu/staging.h"

namespace twiddle::audio {
namespace {

/// Each group of the first launch leaves a peak, and each of the second reads all of its clip's.
constexpr Index kMostWholeClipGroups = 512;
constexpr Index kValuesPerWholeClipGroup = 8192;
/// Positions are 32-bit, and a tile's last frames may lie well beyond the clip.
constexpr Index kMostSamples = Index{1} << 29;
constexpr Index kMostHop = Index{1} << 16;

class GpuBackend final : public Backend {
 public:
  GpuBackend(const Recipe& recipe, const GpuMelBank& bank, Device device, gpu::Runtime& runtime)
      : recipe_(recipe),
        device_(device),
        runtime_(runtime),
        schedule_(schedule_frames(recipe, runtime.limits())),
        window_(gpu::upload_reals(make_window(recipe), device)),
        twiddles_(gpu::upload_reals(fft::make_twiddles(schedule_), device)),
        untangling_(gpu::upload_reals(fft::make_untangling(recipe.n_fft), device)),
        bands_(gpu::upload_table(bank.bands, device)),
        weights_(gpu::upload_table(bank.weights, device)),
        lone_sample_(gpu::upload_table(std::vector{0.0F}, device)),
        log_mel_(runtime.compile(make_log_mel_kernel(recipe, runtime.limits()))),
        whole_clip_(runtime.compile(make_whole_clip_kernel())) {}

  void run(const View<const float>& samples, const View<float>& features,
           const RunOptions& options) const override {
    const Framing framing = frame_clip(recipe_, samples.shape().back());
    if (framing.length > kMostSamples) {
      reject("a clip has {} samples; expected at most {} on {}", framing.length, kMostSamples,
             to_string(device_));
    }
    const Index bytes = workspace_bytes(samples.shape(), 0);
    gpu::Staging staging(device_, options);
    const gpu::Binding peaks(staging.scratch(bytes), 0, bytes);
    const UntypedView in = staging.input(part_to_read(samples, framing));
    launch(in, staging.output(features), framing, peaks, options.stream);
    staging.finish();
  }

  /// A peak for each group of one launch.
  Index workspace_bytes(const Shape& samples, int /*threads*/) const override {
    const Index groups = groups_per_clip(frame_clip(recipe_, samples.back()));
    return std::min(samples.leading(samples.rank() - 1).elements(), most_clips(groups)) * groups *
           4;
  }

  std::string schedule() const override {
    return fmt::format("{} real samples as complex {}", recipe_.n_fft, to_string(schedule_));
  }

 private:
  /// The samples that `pad_to` keeps. The kernel reads one even of an empty clip, and ignores it.
  View<const float> part_to_read(const View<const float>& samples, const Framing& framing) const {
    Shape shape = samples.shape();
    shape[shape.rank() - 1] = std::max<Index>(framing.recorded, 1);
    if (framing.recorded > 0) return {samples.data(), shape, samples.strides(), samples.device()};
    Strides none;
    while (none.rank() < shape.rank()) none.push_back(0);
    return {reinterpret_cast<const float*>(lone_sample_.data()), shape, none, device_};
  }

  Index groups_per_clip(const Framing& framing) const {
    return ceil_div(framing.frames, schedule_.teams);
  }

  Index most_clips(Index groups) const {
    return std::max<Index>(runtime_.limits().binding_bytes / 4 / groups, 1);
  }

  void launch(const UntypedView& samples, const UntypedView& features, const Framing& framing,
              const gpu::Binding& peaks, Stream stream) const {
    const int clip_axes = samples.layout.rank() - 1;
    const Index band_stride = features.layout.strides()[clip_axes];
    const Index frame_stride = features.layout.strides()[clip_axes + 1];
    const Index groups = groups_per_clip(framing);
    const Index whole_clip_groups = std::min(
        ceil_div(recipe_.n_mels * framing.frames, kValuesPerWholeClipGroup), kMostWholeClipGroups);
    const gpu::Box all({samples, features}, gpu::axes_from(clip_axes));
    all.for_each_launch(1, runtime_.limits(), most_clips(groups), [&](const gpu::Box& clips) {
      const auto strides = clips.innermost().strides;
      log_mel_.launch(clips.items() * groups,
                      {{clips.memory(0), clips.memory(1), peaks, window_, twiddles_, untangling_,
                        bands_, weights_},
                       {groups, framing.frames, strides[1], band_stride, frame_stride, strides[0],
                        samples.layout.strides().back(), framing.recorded, framing.length}},
                      stream);
      whole_clip_.launch(clips.items() * whole_clip_groups,
                         {{clips.memory(1), peaks},
                          {whole_clip_groups, framing.frames, strides[1], band_stride, frame_stride,
                           recipe_.n_mels, groups}},
                         stream);
    });
  }

  Recipe recipe_;
  Device device_;
  gpu::Runtime& runtime_;
  fft::GroupSchedule schedule_;
  Buffer window_;
  Buffer twiddles_;
  Buffer untangling_;
  Buffer bands_;
  Buffer weights_;
  Buffer lone_sample_;
  const gpu::Program& log_mel_;
  const gpu::Program& whole_clip_;
};

}  // namespace

std::unique_ptr<Backend> make_gpu_backend(const Recipe& recipe, const std::vector<MelFilter>& bank,
                                          Device device) {
  gpu::Runtime& runtime = gpu::runtime_for(device);
  fft::require_group_length(recipe.n_fft, to_string(device));
  require(recipe.hop_length <= kMostHop, "hop_length is {}; expected at most {} on {}",
          recipe.hop_length, kMostHop, to_string(device));
  return std::make_unique<GpuBackend>(recipe, GpuMelBank(bank), device, runtime);
}

}  // namespace twiddle::audio
