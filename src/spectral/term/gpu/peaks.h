// The largest of each value that a term watches, in a kernel and then on the host.
#pragma once

#include "gpu/reduce.h"
#include "spectral/gpu/magnitude.h"
#include "spectral/term/backend.h"
#include "twiddle/array.h"

namespace twiddle::spectral::term {

class Peaks {
 public:
  Peaks(const Problem& problem, std::size_t count) : problem_(problem) {
    while (peaks_.size() < count) peaks_.emplace_back(gpu::Float(0));
  }

  /// The watched values come last among a stage's outputs.
  void take_last(std::span<const fft::Point> outputs) const {
    for (std::size_t i = 0; const fft::Point& value : outputs.last(peaks_.size())) {
      const auto& peak = peaks_[i++];
      peak.set(gpu::larger(peak.get(), magnitude(value, problem_.is_real(), problem_.is_double)));
    }
  }

  /// The group's own, from `first` on.
  void store(const gpu::Floats& memory, gpu::Int first) const {
    const gpu::Floats partial = gpu::shared("partial", gpu::group_threads());
    for (std::size_t i = 0; i < peaks_.size(); ++i) {
      const gpu::Float most =
          gpu::reduce(peaks_[i].get(), gpu::larger, partial, gpu::group_threads());
      when(equal(gpu::thread_index(), 0), [&] { memory.store(first + i, most); });
      gpu::barrier();
    }
  }

 private:
  const Problem& problem_;
  std::vector<gpu::Variable<gpu::Type::real>> peaks_;
};

/// Raises `largest` to the `count` that groups left at `peaks`. It waits for the device.
inline void raise_largest(std::span<double> largest, const std::byte* peaks, Index count,
                          bool is_double, Device device, Stream stream) {
  const auto raise = [&]<class T>(const T* there) {
    const Array<T> here =
        to_device(View<const T>(there, Shape{count}, device), Device::cpu(), stream);
    for (Index i = 0; i < count; ++i) {
      double& most = largest[i % largest.size()];
      most = larger(most, with_nan(here(i), is_double));
    }
  };
  if (count == 0) return;
  is_double ? raise(reinterpret_cast<const double*>(peaks))
            : raise(reinterpret_cast<const float*>(peaks));
}

}  // namespace twiddle::spectral::term
