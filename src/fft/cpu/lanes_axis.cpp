// An axis with signals enough to give each SIMD lane its own.
#include <fmt/core.h>

#include "core/integer.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "fft/cpu/axis.h"
#include "fft/cpu/kernels.h"

namespace twiddle::fft {
namespace {

template <class T, bool kReal>
class LanesAxis final : public AxisTransform {
 public:
  explicit LanesAxis(const AxisProblem& problem) : problem_(problem), tables_(problem.length) {
    const Index pitch = tile_pitch(complex_tables());
    const Index slots = kReal             ? pitch + problem.bins()
                        : takes_columns() ? pitch * kTilesAbreast
                                          : pitch;
    slot_bytes_ = round_up(slots * 2 * kernels_.lanes * Index{sizeof(T)}, kAlignment);
  }

  void run(const AxisCall& call) const override {
    const Batch batch = problem_.batch(call.in.layout, call.out.layout);
    const Index signals = batch.items();
    if (call.threads == 1)
      return run_signals(call, batch, 0, signals, reinterpret_cast<T*>(call.scratch));
    const Index share = round_up(ceil_div(signals, kTasksPerThread * call.threads),
                                 kernels_.lanes * (takes_columns() ? kTilesAbreast : 1));
    parallel_for(ceil_div(signals, share), call.threads, [&](Index task, int slot) {
      run_signals(call, batch, task * share, std::min(signals, (task + 1) * share),
                  reinterpret_cast<T*>(call.scratch + slot * slot_bytes_));
    });
  }

  Index scratch_bytes(int threads) const override { return threads * slot_bytes_; }
  Index table_bytes() const override { return tables_.bytes(); }
  std::string describe() const override {
    return fmt::format("complex {}, {} signals per tile", to_string(complex_tables().schedule),
                       kernels_.lanes);
  }

 private:
  bool takes_columns() const { return !kReal && problem_.abreast >= kernels_.lanes; }

  const Tables<T>& complex_tables() const {
    if constexpr (kReal) {
      return tables_.complex;
    } else {
      return tables_;
    }
  }

  void run_signals(const AxisCall& call, const Batch& batch, Index first, Index end,
                   T* scratch) const {
    const Scaling<T> scaling{call.direction, static_cast<T>(call.scale)};
    const Batch::Axis inner = batch.innermost();
    const bool has_columns = takes_columns() && inner.in_stride == 1 && inner.out_stride == 1;
    const Index lanes = kernels_.lanes;
    Lines<T> lines;
    lines.in_stride = call.in.layout.strides()[problem_.axis];
    lines.out_stride = call.out.layout.strides()[problem_.axis];
    const auto point = [&](Index lane, Index signal) {
      const Batch::Offsets at = batch.offsets(signal);
      lines.in[lane] = reinterpret_cast<const T*>(call.in.data + at.in * call.in.element_bytes);
      lines.out[lane] = reinterpret_cast<T*>(call.out.data + at.out * call.out.element_bytes);
    };
    lines.in_advance = lanes * inner.in_stride * (call.in.element_bytes / Index{sizeof(T)});
    lines.out_advance = lanes * inner.out_stride * (call.out.element_bytes / Index{sizeof(T)});
    while (first < end) {
      const Index evenly_spaced =
          std::min(end - first, inner.extent - first % inner.extent) / lanes;
      if (has_columns && evenly_spaced > 0) {
        const Index tiles = std::min(evenly_spaced, kTilesAbreast);
        point(0, first);
        kernels_.columns(complex_tables(), scaling,
                         {lines.in[0], lines.out[0], lines.in_stride, lines.out_stride, tiles},
                         scratch);
        first += tiles * lanes;
        continue;
      }
      for (Index lane = 0; lane < lanes; ++lane) point(lane, std::min(first + lane, end - 1));
      lines.tiles = std::max<Index>(evenly_spaced, 1);
      if constexpr (kReal) {
        kernels_.real(tables_, scaling, lines, scratch);
      } else {
        kernels_.complex(tables_, scaling, lines, scratch);
      }
      first += lines.tiles * lanes;
    }
  }

  AxisProblem problem_;
  const FftKernels<T>& kernels_ = kernels_holding<T>(problem_.signals);
  std::conditional_t<kReal, RealTables<T>, Tables<T>> tables_;
  Index slot_bytes_;
};

}  // namespace

template <class T>
std::unique_ptr<AxisTransform> make_lanes_axis(const AxisProblem& problem) {
  if (problem.is_real) return std::make_unique<LanesAxis<T, true>>(problem);
  return std::make_unique<LanesAxis<T, false>>(problem);
}

template std::unique_ptr<AxisTransform> make_lanes_axis<float>(const AxisProblem&);
template std::unique_ptr<AxisTransform> make_lanes_axis<double>(const AxisProblem&);

}  // namespace twiddle::fft
