// Each task owns a piece of one padded clip, and adds every frame that reaches it in order, so
// every thread count gives the same bits. The padding then goes back to the samples that it
// repeats.
#include "audio/frames/cpu/division.h"
#include "audio/frames/cpu/spectrum_kernels.h"
#include "audio/gradient/backend.h"
#include "audio/mel/cpu/mel_kernels.h"
#include "core/check.h"
#include "core/layout.h"
#include "core/scratch.h"
#include "simd/isa.h"

namespace twiddle::audio {
namespace {

/// The positions that frames reach.
Index span_of(const FrameRule& rule, const Framing& framing) {
  return (framing.frames - 1) * rule.hop_length + rule.frame_length;
}

/// The adjoint of a frame's pre-emphasis and detrending. That is a projection, and so its own.
template <class T>
void uncondition(const FrameRule& rule, T* frame) {
  const Index length = rule.frame_length;
  if (const auto factor = static_cast<T>(rule.frame_preemphasis); factor != 0) {
    frame[0] -= factor * frame[0];
    for (Index i = 0; i + 1 < length; ++i) frame[i] -= factor * frame[i + 1];
  }
  if (rule.detrend == Detrend::none) return;
  const auto n = static_cast<double>(length);
  const auto centred = [n](Index i) { return static_cast<double>(i) - (n - 1) / 2; };
  double sum = 0;
  double moment = 0;
  for (Index i = 0; i < length; ++i) {
    sum += frame[i];
    moment += frame[i] * centred(i);
  }
  const double slope =
      rule.detrend == Detrend::linear && length > 1 ? 12 * moment / (n * (n * n - 1)) : 0;
  for (Index i = 0; i < length; ++i) frame[i] -= static_cast<T>(sum / n + slope * centred(i));
}

/// The adjoint of the padding and of the signal's pre-emphasis.
template <class T>
void unpad(const FrameRule& rule, const Framing& framing, const T* padded, std::span<T> out) {
  const Index end = framing.start + span_of(rule, framing);
  const Index inner_begin = std::clamp<Index>(0, framing.start, end);
  const Index inner_end = std::clamp(framing.recorded, inner_begin, end);
  std::ranges::fill(out, 0);
  if (inner_begin < inner_end)
    std::copy(padded + (inner_begin - framing.start), padded + (inner_end - framing.start),
              &out[inner_begin]);
  T following = 0;  // Pre-emphasis carries the last sample into the first zero after it.
  for (const Range edge : {Range{framing.start, inner_begin}, Range{inner_end, end}}) {
    for (Index position = edge.begin; position < edge.end; ++position) {
      const Index source = source_of(position, framing.length, rule.pad_mode);
      if (source < 0 || source > framing.recorded || source >= framing.length) continue;
      (source < framing.recorded ? out[source] : following) += padded[position - framing.start];
    }
  }
  if (rule.signal_preemphasis == 0) return;
  for (Index i = 0; i < framing.recorded; ++i)
    out[i] -= static_cast<T>(rule.signal_preemphasis) *
              (i + 1 < framing.recorded ? out[i + 1] : following);
}

template <class T>
class CpuGradient : public GradientBackend<T> {
 public:
  void run(const View<const T>& samples, const Framing& framing, const UntypedView& cotangents,
           const View<T>& gradient, const RunOptions& options) const final {
    const FrameRule& rule = tables().rule;
    const Batch sources(samples, cotangents.layout, samples.rank() - 1);
    const Batch targets(gradient, gradient, samples.rank() - 1);
    const Index clips = sources.items();
    const Division work(clips, framing.frames, rule.n_fft(), kernels.lanes, options.threads);
    const Index in_flight = work.threads == 1 ? 1 : std::min(clips, kTasksPerThread * work.threads);
    const Index for_clip = round_up(span_of(rule, framing), kAlignment);
    const Index for_thread = round_up(scratch_scalars(), kAlignment);
    const Scratch scratch(
        checked_product(work.threads * for_thread + in_flight * for_clip, sizeof(T)), nullptr);
    T* const slots = reinterpret_cast<T*>(scratch.data());
    T* const sums = slots + work.threads * for_thread;

    for (Index first = 0; first < clips; first += in_flight) {
      const Index count = std::min(in_flight, clips - first);
      parallel_for(count * work.pieces, work.threads, [&](Index task, int slot) {
        const Index place = task / work.pieces;
        const Batch::Offsets at = sources.offsets(first + place);
        add_piece({rule, framing, samples.data() + at.in, samples.strides().back()},
                  work.frames_of(task), cotangents, at.out, sums + place * for_clip,
                  slots + slot * for_thread);
      });
      parallel_for(count, work.threads, [&](Index place, int /*slot*/) {
        unpad(rule, framing, sums + place * for_clip,
              std::span(gradient.data() + targets.offsets(first + place).out,
                        gradient.shape().back()));
      });
    }
  }

  std::string schedule() const final { return tables().schedule(kernels.lanes); }

 protected:
  virtual const FrameTables<T>& tables() const = 0;
  virtual Index scratch_scalars() const = 0;
  /// The cotangents of up to a tile of frames, end to end. The clip's own start at `offset`.
  virtual T* frames_of(const Clip<T>& clip, Range tile, const UntypedView& cotangents, Index offset,
                       T* scratch) const = 0;

  template <class Element>
  static Matrix<const Element> columns_of(const UntypedView& view, Index offset, Range tile) {
    return Matrix<const Element>::of(typed<const Element>(view), offset).some_columns(tile);
  }

  SpectrumKernels<T> kernels = simd::dispatch<SpectrumKernels<T>>();

 private:
  /// The piece runs from the start of its `own` frames to that of the next piece's.
  void add_piece(const Clip<T>& clip, Range own, const UntypedView& cotangents, Index offset,
                 T* sums, T* scratch) const {
    const FrameRule& rule = clip.rule;
    const Index hop = rule.hop_length;
    const Range piece{own.begin * hop,
                      own.end < clip.framing.frames ? own.end * hop : span_of(rule, clip.framing)};
    std::fill(sums + piece.begin, sums + piece.end, T{0});
    for (Index t = ceil_div(std::max<Index>(piece.begin - rule.frame_length + 1, 0), hop);
         t < own.end;) {
      const Range tile{t, std::min(t + kernels.lanes, own.end)};
      for (T* frame = frames_of(clip, tile, cotangents, offset, scratch); t < tile.end;
           ++t, frame += rule.n_fft()) {
        uncondition(rule, frame);
        const Index begin = std::max(t * hop, piece.begin);
        kernels.add(frame + (begin - t * hop),
                    std::min(t * hop + rule.frame_length, piece.end) - begin, sums + begin);
      }
    }
  }
};

template <class T>
class BinsGradient final : public CpuGradient<T> {
 public:
  BinsGradient(const FrameRule& rule, FrameOutput output) : tables_(rule), output_(output) {}

 private:
  using CpuGradient<T>::kernels;

  const FrameTables<T>& tables() const override { return tables_; }
  Index scratch_scalars() const override { return kernels.scratch_scalars(tables_); }

  T* frames_of(const Clip<T>& clip, Range tile, const UntypedView& cotangents, Index offset,
               T* scratch) const override {
    if (output_ == FrameOutput::bins)
      return kernels.spectra_adjoint(
          tables_, this->template columns_of<std::complex<T>>(cotangents, offset, tile), scratch);
    return kernels.magnitudes_adjoint(tables_, clip, tile.begin, output_ == FrameOutput::power,
                                      this->template columns_of<T>(cotangents, offset, tile),
                                      scratch);
  }

  FrameTables<T> tables_;
  FrameOutput output_;
};

class BandsGradient final : public CpuGradient<float> {
 public:
  BandsGradient(const FrameRule& rule, const Recipe& recipe)
      : tables_(recipe, rule, make_mel_bank(recipe)) {}

 private:
  const FrameTables<float>& tables() const override { return tables_.frames; }
  Index scratch_scalars() const override { return tables_.gradient_floats(kernels.lanes); }

  float* frames_of(const Clip<float>& clip, Range tile, const UntypedView& cotangents, Index offset,
                   float* scratch) const override {
    return mel_.bands_adjoint(tables_, clip, tile.begin,
                              columns_of<float>(cotangents, offset, tile), scratch);
  }

  MelKernels mel_ = simd::dispatch<MelKernels>();
  MelTables tables_;
};

}  // namespace

template <class T>
std::unique_ptr<GradientBackend<T>> make_cpu_gradient(const FrameRule& rule,
                                                      const FrameStore& store) {
  if constexpr (std::is_same_v<T, float>) {
    if (store.bands) return std::make_unique<BandsGradient>(rule, *store.bands);
  }
  return std::make_unique<BinsGradient<T>>(rule, store.output);
}

template std::unique_ptr<GradientBackend<float>> make_cpu_gradient(const FrameRule&,
                                                                   const FrameStore&);
template std::unique_ptr<GradientBackend<double>> make_cpu_gradient(const FrameRule&,
                                                                    const FrameStore&);

}  // namespace twiddle::audio
