// Any length as a convolution of a convenient one. With the chirp c[j] = exp(-pi i j^2 / n),
// X[k] = c[k] * sum over j of (x[j] c[j]) conj(c[k - j]).
#include <fmt/format.h>

#include "core/memory.h"
#include "core/quotas.h"
#include "fft/convolution.h"
#include "fft/cpu/signal_transform.h"

namespace twiddle::fft {
namespace {

template <class T>
class Bluestein final : public SignalTransform<T> {
 public:
  explicit Bluestein(Index length) : length_(length), padded_(bluestein_length(length)) {
    require_memory(3 * padded_ * Index{sizeof(Root<T>)}, "Bluestein's convolution");
    ChirpTables<T> tables(length, padded_);
    chirp_.resize(length + kMostLanes);
    std::ranges::copy(tables.chirp, chirp_.begin());
    response_ = std::move(tables.conjugate);
    inner_ = make_signal_transform<T>(padded_);
    const Signal<T> response{&response_.front().re};
    const auto scratch = allocate_host(inner_->scratch_size(1) * Index{sizeof(T)});
    inner_->run({Direction::forward, 1 / static_cast<T>(padded_)}, response, response, 1,
                reinterpret_cast<T*>(scratch.get()));
  }

  /// The inverse is the conjugate of the forward transform of the conjugate.
  void run(Scaling<T> scaling, Signal<const T> in, Signal<T> out, int threads,
           T* scratch) const override {
    const bool is_inverse = scaling.direction == Direction::inverse;
    const Signal<T> work{scratch};
    T* const rest = scratch + 2 * padded_;
    kernels_.multiply(chirp_.data(), length_, is_inverse ? 1 : 0, in, work);
    std::fill(scratch + 2 * length_, rest, 0);
    inner_->run({Direction::forward, 1}, work, work, threads, rest);
    kernels_.multiply(response_.data(), padded_, 0, work, work);
    inner_->run({Direction::inverse, scaling.scale}, work, work, threads, rest);
    kernels_.multiply(chirp_.data(), length_, is_inverse ? 2 : 0, work, out);
  }

  Index scratch_size(int threads) const override {
    return 2 * padded_ + inner_->scratch_size(threads);
  }
  Index table_bytes() const override {
    return bytes_of(chirp_) + bytes_of(response_) + inner_->table_bytes();
  }
  std::string describe() const override {
    return fmt::format("Bluestein's convolution of {}, {}", padded_, inner_->describe());
  }

 private:
  const FftKernels<T>& kernels_ = widest_kernels<T>();
  Index length_;
  Index padded_;
  std::vector<Root<T>> chirp_;  // With room for a whole run at the end.
  std::vector<Root<T>> response_;
  std::unique_ptr<SignalTransform<T>> inner_;
};

}  // namespace

Index bluestein_length(Index length) {
  return convolution_length(2 * length - 1, kMostLanes * kMostLanes);
}

template <class T>
std::unique_ptr<SignalTransform<T>> make_bluestein(Index length) {
  return std::make_unique<Bluestein<T>>(length);
}

template std::unique_ptr<SignalTransform<float>> make_bluestein(Index);
template std::unique_ptr<SignalTransform<double>> make_bluestein(Index);

}  // namespace twiddle::fft
