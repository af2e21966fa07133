#include "fft/cpu/signal_transform.h"

#include <fmt/format.h>

#include "core/integer.h"
#include "core/memory.h"
#include "fft/cpu/costs.h"
#include "fft/cpu/four_step.h"

namespace twiddle::fft {
namespace {

template <class T, class Interface>
class OnFourStep : public Interface {
 public:
  explicit OnFourStep(const FourStepShape<T>& shape) : four_step_(shape) {}

  Index scratch_size(int threads) const final { return four_step_.scratch_size(threads); }
  Index table_bytes() const final { return four_step_.table_bytes(); }
  std::string describe() const final { return four_step_.describe(); }

 protected:
  const FourStep<T>& four_step() const { return four_step_; }

 private:
  FourStep<T> four_step_;
};

template <class T>
class FourStepSignal final : public OnFourStep<T, SignalTransform<T>> {
 public:
  using OnFourStep<T, SignalTransform<T>>::OnFourStep;

  void run(Scaling<T> scaling, Signal<const T> in, Signal<T> out, int threads,
           T* scratch) const override {
    const FftKernels<T>& kernels = this->four_step().kernels();
    const FourStepTables<T>& tables = this->four_step().tables();
    this->four_step().run(
        [&](Range blocks, T* middle, T* tiles) {
          kernels.transform_columns(tables, scaling.direction, in, blocks, middle, tiles);
        },
        [&](Range blocks, T* middle, T* tiles) {
          kernels.transform_rows(tables, scaling, out, blocks, middle, tiles);
        },
        threads, scratch);
  }
};

template <class T>
class FourStepStream final : public OnFourStep<T, StreamedTransform<T>> {
 public:
  using OnFourStep<T, StreamedTransform<T>>::OnFourStep;

  void run(T scale, Source<T> source, Sink<T> sink, int threads, T* scratch) const override {
    const FftKernels<T>& kernels = this->four_step().kernels();
    const FourStepTables<T>& tables = this->four_step().tables();
    this->four_step().run(
        [&](Range blocks, T* middle, T* tiles) {
          kernels.stream_columns(tables, source, blocks, middle, tiles);
        },
        [&](Range blocks, T* middle, T* tiles) {
          kernels.stream_rows(tables, scale, sink, blocks, middle, tiles);
        },
        threads, scratch);
  }
};

template <class T>
class CopiedStream final : public StreamedTransform<T> {
 public:
  CopiedStream(Index length, bool is_real)
      : length_(length),
        is_real_(is_real),
        copy_size_(round_up(2 * length, kAlignment)),
        transform_(make_signal_transform<T>(length)) {}

  void run(T scale, Source<T> source, Sink<T> sink, int threads, T* scratch) const override {
    auto* const points = reinterpret_cast<Root<T>*>(scratch);
    source(0, is_real_ ? length_ : 2 * length_, scratch, 0);
    for (Index j = length_ - 1; is_real_ && j >= 0; --j) points[j] = {scratch[j], 0};
    const Signal<T> copy{scratch};
    transform_->run({Direction::forward, scale}, copy, copy, threads, scratch + copy_size_);
    if (is_real_) points[0].im = 0;
    sink(0, is_real_ ? length_ / 2 + 1 : length_, points);
  }

  Index scratch_size(int threads) const override {
    return copy_size_ + transform_->scratch_size(threads);
  }
  Index table_bytes() const override { return transform_->table_bytes(); }
  std::string describe() const override {
    return fmt::format("as a complex copy, {}", transform_->describe());
  }

 private:
  Index length_;
  bool is_real_;
  Index copy_size_;
  std::unique_ptr<SignalTransform<T>> transform_;
};

}  // namespace

template <class T>
std::unique_ptr<SignalTransform<T>> make_signal_transform(Index length) {
  if (const auto shape = choose_four_step<T>(length))
    return std::make_unique<FourStepSignal<T>>(*shape);
  return make_bluestein<T>(length);
}

template <class T>
double signal_transform_cost(Index length) {
  const auto shape = choose_four_step<T>(length);
  if (!shape) return 2.5 * signal_transform_cost<T>(bluestein_length(length));
  const Index lanes = shape->kernels->lanes;
  const auto pass = [&](Index points, Index signals) {
    const double memory = cache_cost(6 * length * Index{sizeof(T)}, lanes * Index{sizeof(T)});
    return static_cast<double>(2 * points * ceil_div(signals, lanes)) *
           ((stages_cost(points) + 2.5) * width_cost(lanes * Index{sizeof(T)}) +
            std::min(memory, 5.0));
  };
  const double unaligned = shape->is_ragged() ? 1.25 : 1;
  return 150 + unaligned * (pass(shape->rows, shape->columns) + pass(shape->columns, shape->rows));
}

template <class T>
std::unique_ptr<StreamedTransform<T>> make_streamed_transform(Index length, bool is_real) {
  if (const auto shape = choose_four_step<T>(length, is_real))
    return std::make_unique<FourStepStream<T>>(*shape);
  return std::make_unique<CopiedStream<T>>(length, is_real);
}

template std::unique_ptr<SignalTransform<float>> make_signal_transform(Index);
template std::unique_ptr<SignalTransform<double>> make_signal_transform(Index);
template double signal_transform_cost<float>(Index);
template double signal_transform_cost<double>(Index);
template std::unique_ptr<StreamedTransform<float>> make_streamed_transform(Index, bool);
template std::unique_ptr<StreamedTransform<double>> make_streamed_transform(Index, bool);

}  // namespace twiddle::fft
