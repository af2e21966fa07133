// A batch of clips as the endless signals that frames are cut from: in a kernel, and at its launch.
#pragma once

#include "audio/frames/framing.h"
#include "gpu/box.h"
#include "gpu/builder.h"
#include "gpu/staging.h"

namespace twiddle::audio {

class Signal {
 public:
  /// Declares what `SignalSource::describe` passes. `may_wrap` allows for a clip that is no longer
  /// than its padding.
  Signal(const FrameRule& rule, bool may_wrap) : rule_(rule), may_wrap_(may_wrap) {}

  /// For a clip with a `Framing` of its own.
  void set_extent(gpu::Int recorded, gpu::Int length) {
    recorded_ = recorded;
    length_ = length;
  }
  gpu::Int recorded() const { return recorded_; }
  gpu::Int length() const { return length_; }

  gpu::Int frame_start(gpu::Int frame) const { return start_ + frame * rule_.hop_length; }

  /// With its dither, pre-emphasis and padding. Loads are clamped, not branched around, so that all
  /// of a thread's are in flight together.
  gpu::Float at(gpu::Int clip, gpu::Int position) const;
  /// Whether `count` positions from `first` on hold recorded samples as they are, which
  /// `recorded_at` then gives at less cost.
  gpu::Bool is_recorded(gpu::Int first, Index count) const {
    return both(-1 < first, first < recorded_ - (count - 1));
  }
  gpu::Float recorded_at(gpu::Int clip, gpu::Int position) const {
    return samples_.load(clip * clip_stride_ + position * sample_stride_);
  }

 private:
  gpu::Int source_of(gpu::Int position) const;
  gpu::Float dithered(gpu::Int clip, gpu::Int position) const;

  const FrameRule& rule_;
  bool may_wrap_;

  gpu::Floats samples_ = gpu::input("samples");
  gpu::Floats dither_ = gpu::table("dither");
  gpu::Int clip_stride_ = gpu::scalar("samples_clip_stride");
  gpu::Int sample_stride_ = gpu::scalar("sample_stride");
  gpu::Int recorded_ = gpu::scalar("recorded");
  gpu::Int length_ = gpu::scalar("padded_length");
  gpu::Int start_ = gpu::scalar("start");
  std::array<gpu::Int, 2> phases_ = {gpu::scalar("first_phase"), gpu::scalar("second_phase")};
};

class SignalSource {
 public:
  /// Throws if the hop is too long.
  SignalSource(const FrameRule& rule, Device device);

  /// The samples that the framing keeps, on the device. Throws if a clip is too long.
  UntypedView stage(gpu::Staging& staging, const UntypedView& samples,
                    const Framing& framing) const;

  /// For a box whose first operand is `staged`.
  gpu::Arguments describe(const gpu::Box& clips, const UntypedView& staged,
                          const Framing& framing) const;

 private:
  Device device_;
  Buffer dither_;
  Buffer lone_sample_;
};

}  // namespace twiddle::audio
