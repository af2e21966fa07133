// Compiled once per instruction set.
#include "fft/cpu/signal_kernels.h"

#include "fft/cpu/runs.h"

TWIDDLE_KERNEL_BEGIN
namespace twiddle::fft::inline TWIDDLE_TARGET {
namespace {

template <class T>
TWIDDLE_INLINE ComplexPack<T> reversed(const ComplexPack<T>& run) {
  return {simd::reversed(run.re), simd::reversed(run.im)};
}

/// The `count` pairs from k on.
template <bool kDense, class T>
TWIDDLE_INLINE void untangle_run(const Root<T>* factors, Pack<T> sign, Index half, Index k,
                                 Signal<const T> in, Signal<T> out, Index count) {
  const ComplexPack<T> factor = scaled(load_run(factors + k), sign);
  if constexpr (kDense) {
    const Index mirror = half - k - (Pack<T>::kLanes - 1);
    const auto pair = untangle(load_run<true>(in, k), reversed(load_run<true>(in, mirror)), factor);
    store_run<true>(pair[0], out, k);
    store_run<true>(reversed(pair[1]), out, mirror);
  } else {
    const Signal<const T> in_backwards{in.data + half * in.step, -in.step, in.gap};
    const auto pair =
        untangle(load_run<false>(in, k, count), load_run<false>(in_backwards, k, count), factor);
    store_run<false>(pair[0], out, k, count);
    store_run<false>(pair[1], Signal<T>{out.data + half * out.step, -out.step, out.gap}, k, count);
  }
}

}  // namespace

template <class T>
void SignalKernels<T>::untangle(const Root<T>* factors, Direction direction, Index half,
                                Signal<const T> in, Signal<T> out) {
  constexpr Index kLanes = Pack<T>::kLanes;
  const auto sign = Pack<T>::constant(direction == Direction::forward ? 1 : -1);
  const Index end = half / 2 + 1;
  Index k = 1;
  if (is_dense(in) && is_dense(out)) {
    for (; k + kLanes <= end; k += kLanes)
      untangle_run<true>(factors, sign, half, k, in, out, kLanes);
  }
  for (; k < end; k += kLanes)
    untangle_run<false>(factors, sign, half, k, in, out, std::min(kLanes, end - k));
}

template <class T>
void SignalKernels<T>::filter_pairs(const Root<T>* factors, const Root<T>* response, Index half,
                                    T* bins) {
  constexpr Index kLanes = Pack<T>::kLanes;
  for (Index k = 1; k <= half / 2; k += kLanes) {
    const Index mirror = half - k - (kLanes - 1);
    const ComplexPack<T> factor = load_run(factors + k);
    const auto spectrum =
        fft::untangle(load_run(bins + 2 * k), reversed(load_run(bins + 2 * mirror)), factor);
    const auto pairs = fft::untangle(spectrum[0] * load_run(response + k),
                                     spectrum[1] * reversed(load_run(response + mirror)),
                                     ComplexPack<T>{-factor.re, -factor.im});
    store_run<true>(pairs[0], Signal<T>{bins}, k);
    store_run<true>(reversed(pairs[1]), Signal<T>{bins}, mirror);
  }
}

template <class T>
void SignalKernels<T>::multiply(const Root<T>* factors, Index count, int conjugates,
                                Signal<const T> in, Signal<T> out) {
  constexpr Index kLanes = Pack<T>::kLanes;
  const auto in_sign = Pack<T>::constant((conjugates & 1) != 0 ? -1 : 1);
  const auto out_sign = Pack<T>::constant((conjugates & 2) != 0 ? -1 : 1);
  const auto product = [&](const ComplexPack<T>& x, Index j) TWIDDLE_INLINE_LAMBDA {
    const ComplexPack<T> y = ComplexPack<T>{x.re, x.im * in_sign} * load_run(factors + j);
    return ComplexPack<T>{y.re, y.im * out_sign};
  };
  Index j = 0;
  if (is_dense(in) && is_dense(out)) {
    for (; j + kLanes <= count; j += kLanes)
      store_run<true>(product(load_run<true>(in, j), j), out, j);
  }
  for (; j < count; j += kLanes) {
    const Index some = std::min(kLanes, count - j);
    store_run<false>(product(load_run<false>(in, j, some), j), out, j, some);
  }
}

template struct SignalKernels<float>;
template struct SignalKernels<double>;

}  // namespace twiddle::fft::inline TWIDDLE_TARGET
TWIDDLE_KERNEL_END
