// Plain batched transforms: the loads and stores that go around a `GroupTransform`.
#include "fft/gpu/kernels.h"

#include <fmt/core.h>

#include "fft/butterfly.h"
#include "fft/gpu/group_transform.h"

namespace twiddle::fft {
namespace {

using gpu::Float;
using gpu::Int;

/// The rows of one side of the transform.
struct Rows {
  gpu::Floats memory;
  Int row_stride;
  Int stride;

  Int at(Int row, Int element) const { return row * row_stride + element * stride; }
};

/// Memory moves in sectors of 32 bytes. A team that touches a run of neighbours at a time wastes
/// little of them if the run is long, or if it is whole sectors.
bool fills_sectors(const GroupSchedule& schedule, int radix, Index element_bytes,
                   bool rows_are_aligned) {
  const Index run_bytes = schedule.team_threads * element_bytes;
  return run_bytes >= 256 || (rows_are_aligned && run_bytes % 32 == 0 &&
                              schedule.length / radix * element_bytes % 32 == 0);
}

class FftKernel {
 public:
  FftKernel(Index length, bool is_real, Direction direction, const GroupSchedule& schedule)
      : length_(length),
        is_real_(is_real),
        is_inverse_(direction == Direction::inverse),
        schedule_(schedule) {}

  void record() const {
    const auto load = [this](Int team, Int j) {
      return load_input(min(first_row_ + team, rows_ - 1), j);
    };
    const auto store = [this](Int team, Int k, const Point& value) {
      when(first_row_ + team < rows_, [&] { store_output(first_row_ + team, k, value); });
    };
    const auto get = [this](Int team, Int j) { return transform_.get(team, j); };
    const auto put = [this](Int team, Int k, const Point& value) {
      transform_.put(team, k, value);
    };

    // Where teams would scatter over memory, the group moves its rows as one, through shared
    // memory.
    const Index element_bytes = is_real_ && !is_paired() ? 4 : 8;
    const bool untangles = is_paired() && !is_inverse_;
    const bool stages_input = !fills_sectors(schedule_, schedule_.radices.front(), element_bytes,
                                             !(is_real_ && is_inverse_));
    const bool stages_output =
        untangles || !fills_sectors(schedule_, schedule_.radices.back(), element_bytes, true);
    if (stages_input) {
      across_group(schedule_.length, [&](Int team, Int j) { put(team, j, load(team, j)); });
      gpu::barrier();
    }
    transform_.run(stages_input ? GroupTransform::Load(get) : load,
                   stages_output ? GroupTransform::Store(put) : store);
    if (!stages_output) return;
    gpu::barrier();
    across_group(
        is_real_ && !is_inverse_ ? length_ / 2 + 1 : schedule_.length,
        [&](Int team, Int k) { store(team, k, untangles ? real_bin(team, k) : get(team, k)); });
  }

 private:
  bool is_paired() const { return is_real_ && length_ % 2 == 0; }

  void across_group(Index per_team, FunctionRef<void(Int, Int)> body) const {
    for_each_round(gpu::thread_index(), schedule_.group_threads(), schedule_.teams * per_team,
                   [&](Int item, std::optional<gpu::Bool> is_real) {
                     guarded(is_real, [&] { body(item / per_team, item % per_team); });
                   });
  }

  /// Point j of the complex transform. Swapping its parts makes a forward transform an inverse.
  Point load_input(Int row, Int j) const {
    if (is_inverse_)
      return swapped(is_real_ ? complex_bin(row, j) : load_point(in_.memory, in_.at(row, j)));
    if (!is_real_) return load_point(in_.memory, in_.at(row, j));
    if (!is_paired()) return {in_.memory.load(in_.at(row, j)), 0};
    const gpu::Variable re(Float(0));
    const gpu::Variable im(Float(0));
    const Int at = in_.at(row, 2 * j);
    const auto set = [&](const Point& pair) {
      re.set(pair.re);
      im.set(pair.im);
    };
    when(
        moves_pairs_, [&] { set(load_point(in_.memory, at)); },
        [&] { set({in_.memory.load(at), in_.memory.load(at + in_.stride)}); });
    return {re.get(), im.get()};
  }

  void store_output(Int row, Int k, const Point& value) const {
    if (!is_inverse_) {
      const bool has_mirror_bins = is_real_ && !is_paired();
      return guarded(has_mirror_bins ? std::optional(k < length_ / 2 + 1) : std::nullopt,
                     [&] { store_point(out_.memory, out_.at(row, k), value); });
    }
    const Float scale = 1.0 / static_cast<double>(schedule_.length);
    const Point scaled{value.im * scale, value.re * scale};
    if (!is_real_) return store_point(out_.memory, out_.at(row, k), scaled);
    if (!is_paired()) return out_.memory.store(out_.at(row, k), scaled.re);
    const Int at = out_.at(row, 2 * k);
    when(
        moves_pairs_, [&] { store_point(out_.memory, at, scaled); },
        [&] {
          out_.memory.store(at, scaled.re);
          out_.memory.store(at + out_.stride, scaled.im);
        });
  }

  /// Bin k of the real signal, from the complex transform in shared memory.
  Point real_bin(Int team, Int k) const {
    const Index half = schedule_.length;
    return untangle(transform_.get(team, k % half), transform_.get(team, (half - k) % half),
                    load_point(untangling_, 2 * k))[0];
  }

  /// Bin k of the complex transform, from the real signal's spectrum in the input.
  Point complex_bin(Int row, Int k) const {
    const auto bin = [&](Int index) {
      const Point value = load_point(in_.memory, in_.at(row, index));
      return Point{value.re, select(equal(k, 0), Float(0), value.im)};
    };
    if (is_paired()) {
      const Point factor = load_point(untangling_, 2 * k);
      return untangle(bin(k), bin(schedule_.length - k), Point{-factor.re, -factor.im})[0];
    }
    const Point value = bin(min(k, length_ - k));
    return {value.re, select(k < length_ - k, value.im, -value.im)};
  }

  Index length_;
  bool is_real_;
  bool is_inverse_;
  const GroupSchedule& schedule_;

  // Initialised in this order, which is that of a launch's arrays and of its scalars.
  Int rows_ = gpu::scalar("rows");
  Rows in_{gpu::input("source"), gpu::scalar("source_row_stride"), gpu::scalar("source_stride")};
  Rows out_{gpu::output("result"), gpu::scalar("result_row_stride"), gpu::scalar("result_stride")};
  gpu::Floats twiddles_ = gpu::table("twiddles");
  gpu::Floats untangling_ = gpu::table("untangling");
  gpu::Bool moves_pairs_ = equal(gpu::scalar("moves_pairs"), 1);
  Int first_row_ = gpu::group_index() * schedule_.teams;
  GroupTransform transform_{schedule_, twiddles_, gpu::shared("tile", schedule_.shared_floats())};
};

}  // namespace

GroupSchedule schedule_for(Index length, bool is_real, const gpu::Limits& limits) {
  return make_group_schedule(is_real && length % 2 == 0 ? length / 2 : length, limits);
}

gpu::Kernel make_fft_kernel(Index length, bool is_real, Direction direction,
                            const gpu::Limits& limits) {
  const GroupSchedule schedule = schedule_for(length, is_real, limits);
  const std::string name = fmt::format("{}{}fft_{}", direction == Direction::inverse ? "i" : "",
                                       is_real ? "r" : "", length);
  gpu::Kernel kernel = gpu::record(name, schedule.group_threads(), [&] {
    FftKernel(length, is_real, direction, schedule).record();
  });
  if (schedule.radices[0] > 16) kernel.most_registers = 192;
  return kernel;
}

}  // namespace twiddle::fft
