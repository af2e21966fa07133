#include "audio/welch/periodograms.h"

#include <algorithm>
#include <cmath>

#include "core/batch.h"
#include "core/range.h"

namespace twiddle::audio {
namespace {

constexpr Index kBinsPerBlock = Index{1} << 18;

template <class T>
double median_of(std::span<T> values) {
  if (const auto nan = std::ranges::find_if(values, [](T x) { return std::isnan(x); });
      nan != values.end())
    return *nan;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  const double lower = values.size() % 2 == 1 ? *middle : *std::max_element(values.begin(), middle);
  return (lower + *middle) / 2;
}

/// The periodograms of a block of one clip's frames. A complex signal's parts are transformed
/// apart.
template <class T>
class Block {
 public:
  using Bin = std::complex<T>;

  Block(const FrameRule& rule, Index most_frames, bool is_complex)
      : rule_(rule), spectra_({is_complex ? 2 : 1, most_frames, rule.bins()}) {}

  /// `stride` is between samples, in T.
  void transform(const StftBackend<T>& stft, const T* clip, Index stride, Device device,
                 Range frames, const RunOptions& options) {
    const Index parts = spectra_.shape()[0];
    const Index length = (frames.size() - 1) * rule_.hop_length + rule_.frame_length;
    stft.run(
        {clip + frames.begin * rule_.hop_length * stride, {parts, length}, {1, stride}, device},
        frame_clip(rule_, length),
        View(spectra_.data(), {parts, rule_.bins(), frames.size()},
             {spectra_.strides()[0], 1, rule_.bins()}),
        {.threads = options.threads, .stream = options.stream});
  }

  T power(Index frame, Index k) const {
    const Index source = std::min(k, rule_.n_fft() - k);
    const Bin a = spectra_(0, frame, source);
    const Bin b = spectra_.shape()[0] == 2 ? spectra_(1, frame, source) : Bin();
    const T sign = source == k ? 1 : -1;
    const T re = a.real() - sign * b.imag();
    const T im = a.imag() + sign * b.real();
    return re * re + im * im;
  }

 private:
  const FrameRule& rule_;
  Array<Bin> spectra_;
};

}  // namespace

double median_bias(Index count) {
  double bias = 1;
  for (Index even = 2; even < count; even += 2)
    bias += 1 / static_cast<double>(even + 1) - 1 / static_cast<double>(even);
  return bias;
}

template <class T>
void average_periodograms(const StftBackend<T>& stft, const FrameRule& rule, Average average,
                          PowerScale scale, const UntypedView& samples, const View<T>& power,
                          const RunOptions& options) {
  const Index parts = samples.element_bytes / Index{sizeof(T)};
  const Index frames = rule.frames(samples.layout.shape().back());
  const Index bins = power.shape().back();
  const Index block_frames = std::clamp<Index>(kBinsPerBlock / rule.bins(), 1, frames);
  const bool is_median = average == Average::median;

  const Array<T> result(power.shape());
  const Array<T> history({is_median ? bins : 0, frames});
  const double divisor = is_median ? median_bias(frames) : static_cast<double>(frames);
  std::vector<double> sums(bins);
  Block<T> block(rule, block_frames, parts == 2);
  const Batch clips(samples.layout, result, result.rank() - 1);
  for (Index clip = 0; clip < clips.items(); ++clip) {
    const Batch::Offsets at = clips.offsets(clip);
    std::ranges::fill(sums, 0);
    for (Index first = 0; first < frames; first += block_frames) {
      const Range some{first, std::min(first + block_frames, frames)};
      block.transform(stft, reinterpret_cast<const T*>(samples.data) + at.in * parts,
                      samples.layout.strides().back() * parts, samples.device, some, options);
      for (Index frame = 0; frame < some.size(); ++frame) {
        for (Index k = 0; k < bins; ++k) {
          if (is_median) {
            history(k, first + frame) = block.power(frame, k);
          } else {
            sums[k] += block.power(frame, k);
          }
        }
      }
    }
    for (Index k = 0; k < bins; ++k) {
      const double value = is_median ? median_of(std::span(&history(k, 0), frames)) : sums[k];
      result.data()[at.out + k] = static_cast<T>(value / divisor * scale.at(k, rule.n_fft()));
    }
  }
  copy(result, power, options.stream);
}

template void average_periodograms(const StftBackend<float>&, const FrameRule&, Average, PowerScale,
                                   const UntypedView&, const View<float>&, const RunOptions&);
template void average_periodograms(const StftBackend<double>&, const FrameRule&, Average,
                                   PowerScale, const UntypedView&, const View<double>&,
                                   const RunOptions&);

}  // namespace twiddle::audio
