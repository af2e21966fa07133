#include "audio/frames/gpu/signal.h"

#include "core/check.h"

namespace twiddle::audio {
namespace {

using gpu::Float;
using gpu::Int;

/// Positions are 32-bit, and a tile's last frames may lie well beyond the clip.
constexpr Index kMostGpuSamples = Index{1} << 29;
constexpr Index kMostHop = Index{1} << 24;

}  // namespace

Int Signal::source_of(Int position) const {
  if (rule_.pad_mode == PadMode::constant) return position;
  if (rule_.pad_mode == PadMode::edge) return max(min(position, length_ - 1), 0);
  const int repeated = rule_.pad_mode == PadMode::symmetric ? 1 : 0;
  const Int period = 2 * (length_ + (repeated - 1));
  Int phase = max(position, -position - repeated);
  if (may_wrap_) {
    const gpu::Variable wrapped(phase);
    when(length_ < std::max(rule_.padding, rule_.end_padding()) + 1,
         [&] { wrapped.set(phase % max(period, 1)); });
    phase = wrapped.get();
  }
  return min(phase, period - repeated - phase);
}

Float Signal::dithered(Int clip, Int position) const {
  const Int clamped = max(min(position, recorded_ - 1), 0);
  const Float loaded = recorded_at(clip, clamped);
  const Float sample = select(both(-1 < position, position < recorded_), loaded, 0);
  if (rule_.dither.empty()) return sample;
  const auto [first, second] = kDitherPeriods;
  const Int inside = max(position, 0);
  const Float noise = dither_.load((phases_[0] + inside) % first) +
                      dither_.load(first + (phases_[1] + inside) % second);
  return select(both(-1 < position, position < length_), sample + noise, 0);
}

Float Signal::at(Int clip, Int position) const {
  const Int source = source_of(position);
  const Float sample = dithered(clip, source);
  if (rule_.signal_preemphasis == 0) return sample;
  return select(source < length_,
                neg_mul_add(Float(rule_.signal_preemphasis), dithered(clip, source - 1), sample),
                0);
}

SignalSource::SignalSource(const FrameRule& rule, Device device)
    : device_(device),
      dither_(rule.dither.empty() ? Buffer() : gpu::upload_table(rule.dither, device)),
      lone_sample_(gpu::upload_table(std::vector{0.0}, device)) {
  require(rule.hop_length <= kMostHop, "hop_length is {}; expected at most {} on {}",
          rule.hop_length, kMostHop, to_string(device));
}

/// A kernel reads one sample even of an empty clip, and ignores it.
UntypedView SignalSource::stage(gpu::Staging& staging, const UntypedView& samples,
                                const Framing& framing) const {
  if (framing.length > kMostGpuSamples) {
    reject("a clip has {} samples; expected at most {} on {}", framing.length, kMostGpuSamples,
           to_string(device_));
  }
  const int last = samples.layout.rank() - 1;
  if (framing.recorded > 0) return staging.input(slice(samples, last, {0, framing.recorded}));
  Shape shape = samples.layout.shape();
  shape[last] = 1;
  Strides none;
  while (none.rank() < shape.rank()) none.push_back(0);
  return {lone_sample_.data(), Layout(shape, none), samples.element_bytes, device_};
}

gpu::Arguments SignalSource::describe(const gpu::Box& clips, const UntypedView& staged,
                                      const Framing& framing) const {
  return {{"samples", clips.memory(0)},
          {"dither", dither_},
          {"samples_clip_stride", clips.innermost().strides[0]},
          {"sample_stride", staged.layout.strides().back()},
          {"recorded", framing.recorded},
          {"padded_length", framing.length},
          {"start", framing.start},
          {"first_phase", framing.origin % kDitherPeriods[0]},
          {"second_phase", framing.origin % kDitherPeriods[1]}};
}

}  // namespace twiddle::audio
