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

Index points_for(const Problem& whole, Index n) {
  return whole.type > 1 ? n : whole.kind == Kind::cosine ? 2 * (n - 1) : 2 * (n + 1);
}

enum class Side { input, output };

/// One side's taps. A short signal has them in a table, and a long one works them out as it goes.
template <class T>
class Taps {
 public:
  Taps(const Problem& whole, int type, Side side, Index n, const RootTable<T>& root)
      : is_sine_(whole.kind == Kind::sine),
        type_(type),
        side_(side),
        n_(n),
        end_weight_(whole.orthogonalize ? std::numbers::sqrt2 : 1),
        root_(root) {
    for (Index j = 0; j < n && n <= kMostTabulated; ++j) table_.push_back(at(j));
  }

  /// Calls `visit(j, tap)` for each sample, or each result.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (Index j = 0; const Tap<T>& tap : table_) visit(j++, tap);
    for (Index j = std::ssize(table_); j < n_; ++j) visit(j, at(j));
  }

  Index bytes() const { return bytes_of(table_); }

 private:
  static constexpr Index kMostTabulated = Index{1} << 15;

  /// A sine transform of types 2 to 4 is the cosine one with one side reversed and the other's
  /// signs alternated.
  Tap<T> at(Index j) const {
    if (!is_sine_) return cosine_tap(j);
    if (type_ == 1) return {j + 1, side_ == Side::input ? Root<T>{2, 0} : Root<T>{0, 1}};
    if ((type_ == 2) == (side_ == Side::output)) return cosine_tap(n_ - 1 - j);
    Tap<T> tap = cosine_tap(j);
    if (j % 2 == 1) tap.scale(-1);
    return tap;
  }

  /// Types 2 to 4 follow Makhoul: the even samples go first, and then the odd ones backwards. An
  /// end that lies on the axis of symmetry counts once, and every other sample twice.
  Tap<T> cosine_tap(Index j) const {
    const Index folded = j % 2 == 0 ? j / 2 : n_ - 1 - j / 2;
    const bool is_end = j == 0 || (type_ == 1 && j == n_ - 1);
    if (side_ == Side::input) {
      Tap<T> tap{type_ % 2 == 0 ? folded : j, root_(type_ == 3   ? 2 * j
                                                    : type_ == 4 ? 4 * folded
                                                                 : 0)};
      tap.scale(is_end && type_ % 2 == 1 ? end_weight_ : type_ == 4 && j % 2 == 1 ? -2 : 2);
      return tap;
    }
    Tap<T> tap{type_ == 3 ? folded : j, root_(type_ == 2 ? 2 * j : type_ == 4 ? 2 * j + 1 : 0)};
    if (is_end && type_ <= 2) tap.scale(1 / end_weight_);
    return tap;
  }

  bool is_sine_;
  int type_;
  Side side_;
  Index n_;
  double end_weight_;
  const RootTable<T>& root_;  // Of order 8 n.
  std::vector<Tap<T>> table_;
};

template <class T>
struct Wiring {
  Taps<T> inputs;
  Taps<T> outputs;
};

template <class T>
class TrigonometricAxis final : public AxisTransform {
 public:
  TrigonometricAxis(const AxisProblem& problem, const Problem& whole)
      : problem_(problem),
        points_(points_for(whole, problem.length)),
        chunk_(points_ > kMostPointsInChunks ? 1
                                             : std::clamp<Index>(problem.signals, 1, kMostLanes)),
        inner_(make_fourier_axis<T>(AxisProblem::of({chunk_, points_}, 1, false))),
        root_(8 * problem.length) {
    const auto wire = [&](int type) {
      wirings_.push_back({{whole, type, Side::input, problem.length, root_},
                          {whole, type, Side::output, problem.length, root_}});
    };
    wire(whole.type);
    if (whole.type == 2 || whole.type == 3) wire(5 - whole.type);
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
        wiring.inputs.for_each([&](Index j, const Tap<T>& tap) {
          const T sample = in[j * in_stride];
          points[tap.point] = {sample * tap.weight.re, sample * tap.weight.im};
        });
      }
      inner_->run({Direction::forward, call.scale, work, work, 1, memory + work_bytes()});
      for (Index row = 0; row < count; ++row) {
        T* const out = reinterpret_cast<T*>(call.out.data) + batch.offsets(task * chunk_ + row).out;
        const Root<T>* const bins = &work(row, 0);
        wiring.outputs.for_each([&](Index k, const Tap<T>& tap) {
          out[k * out_stride] =
              bins[tap.point].re * tap.weight.re - bins[tap.point].im * tap.weight.im;
        });
      }
    });
  }

  Index scratch_bytes(int threads) const override { return teams(threads) * slot_bytes(); }
  Index table_bytes() const override {
    return inner_->table_bytes() + 2 * std::ssize(wirings_) * wirings_[0].inputs.bytes();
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
  RootTable<T> root_;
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
