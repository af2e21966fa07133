// The log-mel plan on a GPU: one launch from samples to log-mel, and one for the whole-clip step.
#include "audio/frames/backend.h"
#include "audio/frames/gpu/frames.h"
#include "audio/frames/gpu/signal.h"
#include "audio/frames/gpu/stand_in_group.h"
#include "audio/mel/gpu/features.h"
#include "audio/mel/gpu/mel_kernel.h"
#include "audio/mel/gpu/whole_clip.h"
#include "core/check.h"
#include "core/integer.h"
#include "core/layout.h"

namespace twiddle::audio {
namespace {

std::string describe(const FrameRule& rule, const fft::GroupSchedule& schedule) {
  return fmt::format("{} real samples {}", rule.n_fft(),
                     rule.stand_in ? "through " + rule.stand_in->description()
                                   : "as complex " + to_string(schedule));
}

/// Each clip's extents as the kernel takes them, with the batch's axes.
UntypedView stage_extents(gpu::Staging& staging, const Framings& framings, Shape shape) {
  std::vector<std::int32_t> extents;
  for (const Framing& framing : framings.each()) {
    for (const Index extent : {framing.recorded, framing.length, framing.frames})
      extents.push_back(static_cast<std::int32_t>(extent));
  }
  shape[shape.rank() - 1] = 3;
  return staging.input(View<const std::int32_t>(extents.data(), shape));
}

class GpuMel final : public MelBackend {
 public:
  GpuMel(const Recipe& recipe, const FrameRule& rule, const std::vector<MelFilter>& filters,
         Device device, gpu::Runtime& runtime)
      : device_(device),
        step_(recipe),
        waiting_bands_(defers_dct(recipe) ? recipe.n_mels : 0),
        limits_(runtime.limits()),
        schedule_(schedule_frames(recipe, rule, limits_)),
        description_(describe(rule, schedule_)),
        source_(rule, device),
        window_(gpu::upload_reals(rule.window, device)),
        has_stand_in_(rule.stand_in != nullptr),
        transform_tables_(
            rule.stand_in
                ? upload_tables(*rule.stand_in, device)
                : std::array{gpu::upload_reals(fft::make_twiddles(schedule_), device),
                             gpu::upload_reals(fft::make_untangling(recipe.n_fft), device)}),
        log_mel_(runtime.compile(make_log_mel_kernel(recipe, rule, limits_))),
        whole_clip_(recipe, runtime) {
    const GpuMelBank bank(filters, recipe, schedule_.teams);
    bands_ = gpu::upload_table(bank.bands, device);
    weights_ = gpu::upload_table(bank.weights, device);
  }

  void run(const View<const float>& samples, const Framings& framings, const View<float>& features,
           bool normalizes, const RunOptions& options) const override {
    const Framing& longest = framings.longest();
    const Index frames = features.shape().back();
    const Index groups = groups_per_clip(frames);
    const bool has_extents = !framings.each().empty();
    const bool has_step = normalizes && !step_.is_nothing();
    const bool rescales = has_step && whole_clip_.can_clamp_last();
    gpu::Staging staging(device_, options);
    const Arena scratch = scratch_for(staging, features);
    const UntypedView in = source_.stage(staging, samples, longest);
    const UntypedView out = staging.output(features);
    const UntypedView extents =
        has_extents ? stage_extents(staging, framings, samples.shape()) : in;
    const gpu::Box all({in, out, extents}, gpu::axes_from(samples.rank() - 1));
    all.for_each_launch(1, limits_, most_clips(frames), [&](const gpu::Box& clips) {
      Arena arena = scratch;
      const WholeClip::Peaks peaks{take_floats(arena, 2 * clips.items() * groups), groups};
      const Features::Batch result = Features::Batch::of(clips, 1, out.layout);
      const Index size = waiting_bands_ * frames;
      const Features::Batch bands =
          has_step && size > 0
              ? Features::Batch{take_floats(arena, clips.items() * size), clips.items(), size,
                                Layout(Shape{waiting_bands_, frames})}
              : result;
      gpu::Arguments arguments = source_.describe(clips, in, longest);
      bands.describe(arguments, groups)
          .add({{"extents", clips.memory(2)},
                {"has_extents", has_extents},
                {"own_frames", longest.frames},
                {"padding", has_step ? kPadding : step_.padding},
                {"peaks", peaks.memory},
                {"troughs", clips.items() * groups},
                {"scale", rescales ? step_.scale : 1},
                {"offset", rescales ? step_.offset : 0},
                {"window", window_},
                {"bands", bands_},
                {"weights", weights_},
                {has_stand_in_ ? "indices" : "twiddles", transform_tables_[0]},
                {has_stand_in_ ? "numbers" : "untangling", transform_tables_[1]}});
      log_mel_.launch(clips.items() * groups, arguments, options.stream);
      if (rescales) {
        whole_clip_.clamp(result, peaks, schedule_.teams, options.stream);
      } else if (has_step) {
        whole_clip_.apply(bands, peaks, weights_, result, options.stream);
      }
    });
    staging.finish();
  }

  void normalize(const View<const float>& frames, const View<float>& features,
                 const RunOptions& options) const override {
    const Index count = features.shape().back();
    const Index room = groups_per_clip(count);
    gpu::Staging staging(device_, options);
    const Arena scratch = scratch_for(staging, features);
    const UntypedView out =
        waiting_bands_ > 0 ? staging.output(features) : staging.updated(features);
    const UntypedView in = waiting_bands_ > 0 ? staging.input(frames) : out;
    const gpu::Box all({in, out}, gpu::axes_from(features.rank() - 2));
    all.for_each_launch(1, limits_, most_clips(count), [&](const gpu::Box& clips) {
      Arena arena = scratch;
      const Features::Batch bands = Features::Batch::of(clips, 0, in.layout);
      const WholeClip::Peaks peaks = whole_clip_.find_peaks(
          bands, {take_floats(arena, clips.items() * room), room}, options.stream);
      whole_clip_.apply(bands, peaks, weights_, Features::Batch::of(clips, 1, out.layout),
                        options.stream);
    });
    staging.finish();
  }

  /// For one launch: two extremes for each group, and the bands that wait for a deferred DCT.
  Index workspace_bytes(Index clips, Index frames, int /*threads*/) const override {
    const Index count = std::min(clips, most_clips(frames));
    return Arena::bytes<float>(2 * count * groups_per_clip(frames)) +
           Arena::bytes<float>(count * waiting_bands_ * frames);
  }

  std::string schedule() const override { return description_; }

 private:
  Index groups_per_clip(Index frames) const { return ceil_div(frames, schedule_.teams); }

  Index most_clips(Index frames) const {
    const Index floats = std::max(2 * groups_per_clip(frames), waiting_bands_ * frames);
    return std::max<Index>(
        std::min(limits_.binding_bytes, kMostScratchBytes) / Index{sizeof(float)} / floats, 1);
  }

  Arena scratch_for(gpu::Staging& staging, const Layout& features) const {
    const Index clips = features.shape().leading(features.rank() - 2).elements();
    const Index frames = features.shape().back();
    const Index most_floats =
        std::min(limits_.binding_bytes / Index{sizeof(float)}, gpu::kMostItems);
    if (waiting_bands_ * frames > most_floats) {
      reject("a clip has {} frames; expected at most {} for these MFCCs on {}", frames,
             most_floats / waiting_bands_, to_string(device_));
    }
    return Arena(staging.scratch(workspace_bytes(clips, frames, 0)));
  }

  static gpu::Binding take_floats(Arena& arena, Index count) {
    return take_binding(arena, count * Index{sizeof(float)});
  }

  static constexpr Index kMostScratchBytes = Index{1} << 28;

  Device device_;
  WholeClipStep step_;
  Index waiting_bands_;
  gpu::Limits limits_;
  fft::GroupSchedule schedule_;
  std::string description_;
  SignalSource source_;
  Buffer window_;
  bool has_stand_in_;
  std::array<Buffer, 2> transform_tables_;
  Buffer bands_;
  Buffer weights_;
  const gpu::Program& log_mel_;
  WholeClip whole_clip_;
};

}  // namespace

std::unique_ptr<MelBackend> make_gpu_mel(const Recipe& recipe, const FrameRule& rule,
                                         const std::vector<MelFilter>& bank, Device device) {
  gpu::Runtime& runtime = gpu::runtime_for(device);
  fft::require_group_length(recipe.n_fft, to_string(device));
  return std::make_unique<GpuMel>(recipe, rule, bank, device, runtime);
}

}  // namespace twiddle::audio
