// Cosine and sine transforms. Each is one complex FFT between two weighted permutations: sample j
// is multiplied by a weight and placed at one point, and result k is the real part of one bin
// times another weight.
#include <numbers>

#include "core/integer.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "fft/cpu/axis.h"
#include "fft/cpu/kernels.h"
#include "fft/root_table.h"

namespace twiddle::fft {
namespace {

template <class T>
struct Tap {
  Index point;
  Root<T> weight;

  void scale(double factor) {
    weight = {static_cast<T>(weight.re * factor), static_cast<T>(weight.im * factor)};
  }
};

template <class T>
struct Wiring {
  std::vector<Tap<T>> inputs;
  std::vector<Tap<T>> outputs;
};

Index points_for(const Problem& whole, Index n) {
  return whole.type > 1 ? n : whole.kind == Kind::cosine ? 2 * (n - 1) : 2 * (n + 1);
}

/// Types 2 to 4 follow Makhoul: the even samples go first, and then the odd ones backwards.
template <class T>
Wiring<T> wire_cosine(int type, Index n, bool orthogonalize) {
  const RootTable<T> root(8 * n);
  Wiring<T> wiring{std::vector<Tap<T>>(n), std::vector<Tap<T>>(n)};
  for (Index j = 0; j < n; ++j) {
    const Index folded = j % 2 == 0 ? j / 2 : n - 1 - j / 2;
    Tap<T>& in = wiring.inputs[j] = {type % 2 == 0 ? folded : j, root(type == 3   ? 2 * j
                                                                      : type == 4 ? 4 * folded
                                                                                  : 0)};
    Tap<T>& out = wiring.outputs[j] = {type == 3 ? folded : j, root(type == 2   ? 2 * j
                                                                    : type == 4 ? 2 * j + 1
                                                                                : 0)};
    // An end that lies on the axis of symmetry counts once, and every other sample twice.
    const bool is_end = j == 0 || (type == 1 && j == n - 1);
    const double end_weight = orthogonalize ? std::numbers::sqrt2 : 1;
    in.scale(is_end && type % 2 == 1 ? end_weight : type == 4 && j % 2 == 1 ? -2 : 2);
    if (is_end && type <= 2) out.scale(1 / end_weight);
  }
  return wiring;
}

/// Types 2 to 4 are the cosine transforms with one side reversed and the other's signs alternated.
template <class T>
Wiring<T> wire_sine(int type, Index n, bool orthogonalize) {
  if (type == 1) {
    Wiring<T> wiring;
    for (Index j = 0; j < n; ++j) {
      wiring.inputs.push_back({j + 1, {2, 0}});
      wiring.outputs.push_back({j + 1, {0, 1}});
    }
    return wiring;
  }
  Wiring<T> wiring = wire_cosine<T>(type, n, orthogonalize);
  std::ranges::reverse(type == 2 ? wiring.outputs : wiring.inputs);
  for (Index j = 1; j < n; j += 2) (type == 2 ? wiring.inputs : wiring.outputs)[j].scale(-1);
  return wiring;
}

template <class T>
class TrigonometricAxis final : public AxisTransform {
 public:
  TrigonometricAxis(const AxisProblem& problem, const Problem& whole)
      : problem_(problem),
        points_(points_for(whole, problem.length)),
        chunk_(points_ > kMostPointsInChunks ? 1
                                             : std::clamp<Index>(problem.signals, 1, kMostLanes)),
        inner_(make_fourier_axis<T>(AxisProblem::of({chunk_, points_}, 1, false))) {
    const auto wire = whole.kind == Kind::cosine ? wire_cosine<T> : wire_sine<T>;
    const bool is_own_inverse = whole.type == 1 || whole.type == 4;
    wirings_.push_back(wire(whole.type, problem.length, whole.orthogonalize));
    if (!is_own_inverse)
      wirings_.push_back(wire(5 - whole.type, problem.length, whole.orthogonalize));
  }

  void run(const AxisCall& call) const override {
    const Batch batch = problem_.batch(call.in.layout, call.out.layout);
    const Wiring<T>& wiring =
        call.direction == Direction::forward ? wirings_.front() : wirings_.back();
    const Index in_stride = call.in.layout.strides()[problem_.axis];
    const Index out_stride = call.out.layout.strides()[problem_.axis];
    parallel_for(ceil_div(batch.items(), chunk_), teams(call.threads), [&](Index task, int slot) {
      std::byte* const memory = call.scratch + slot * slot_bytes();
      const Index count = std::min(chunk_, batch.items() - task * chunk_);
      const View<Root<T>> work(reinterpret_cast<Root<T>*>(memory), {count, points_});
      if (points_ > problem_.length) std::fill_n(work.data(), count * points_, Root<T>{0, 0});
      for (Index row = 0; row < count; ++row) {
        const T* const in =
            reinterpret_cast<const T*>(call.in.data) + batch.offsets(task * chunk_ + row).in;
        Root<T>* const points = &work(row, 0);
        for (Index j = 0; const auto& [point, weight] : wiring.inputs) {
          const T sample = in[j++ * in_stride];
          points[point] = {sample * weight.re, sample * weight.im};
        }
      }
      inner_->run({Direction::forward, call.scale, work, work, 1, memory + work_bytes()});
      for (Index row = 0; row < count; ++row) {
        T* const out = reinterpret_cast<T*>(call.out.data) + batch.offsets(task * chunk_ + row).out;
        const Root<T>* const bins = &work(row, 0);
        for (Index k = 0; const auto& [point, weight] : wiring.outputs) {
          out[k++ * out_stride] = bins[point].re * weight.re - bins[point].im * weight.im;
        }
      }
    });
  }

  Index scratch_bytes(int threads) const override { return teams(threads) * slot_bytes(); }
  Index table_bytes() const override {
    return inner_->table_bytes() + 2 * std::ssize(wirings_) * bytes_of(wirings_[0].inputs);
  }
  std::string describe() const override { return "through " + inner_->describe(); }

 private:
  static constexpr Index kMostPointsInChunks = 4096;

  int teams(int threads) const {
    return static_cast<int>(std::clamp<Index>(ceil_div(problem_.signals, chunk_), 1, threads));
  }
  Index work_bytes() const {
    return round_up(chunk_ * points_ * Index{sizeof(Root<T>)}, kAlignment);
  }
  Index slot_bytes() const { return work_bytes() + inner_->scratch_bytes(1); }

  AxisProblem problem_;
  Index points_;
  Index chunk_;  // The signals that go through the FFT together.
  std::unique_ptr<AxisTransform> inner_;
  std::vector<Wiring<T>> wirings_;  // The forward one, and then the inverse if it differs.
};

}  // namespace

template <class T>
std::unique_ptr<AxisTransform> make_trigonometric_axis(const AxisProblem& problem,
                                                       const Problem& whole) {
  return std::make_unique<TrigonometricAxis<T>>(problem, whole);
}

template std::unique_ptr<AxisTransform> make_trigonometric_axis<float>(const AxisProblem&,
                                                                       const Problem&);
template std::unique_ptr<AxisTransform> make_trigonometric_axis<double>(const AxisProblem&,
                                                                        const Problem&);

}  // namespace twiddle::fft
