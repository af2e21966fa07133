#include "fft/cpu/gathered_axis.h"

#include <cstring>

#include <fmt/format.h>

#include "core/integer.h"
#include "core/layout.h"
#include "core/memory.h"
#include "core/parallel.h"

namespace twiddle::fft {
namespace {

/// Fewer than the ways of any first cache, since their lines may all fall in one set.
constexpr Index kColumnsAtOnce = 8;

/// A cache line's worth of neighbours. Long signals go fewer at a time, the more so where only a
/// strided view would need the copy.
Index signals_at_once(const AxisProblem& problem, Index scalar_bytes, Index pitch) {
  const Index room = problem.abreast > 1 ? Index{4} << 20 : Index{256} << 10;
  return std::max<Index>(std::min({room / pitch, problem.signals, kAlignment / scalar_bytes}), 1);
}

template <std::size_t kBytes>
void copy_elements(BracketGrid from, BracketGrid to, Index rows, Index columns) {
  const auto copy = [&](Index first, auto count) {
    for (Index row = 0; row < rows; ++row) {
      const std::byte* const source = from.data + row * from.row_step + first * from.column_step;
      std::byte* const target = to.data + row * to.row_step + first * to.column_step;
      for (Index i = 0; i < count; ++i)
        std::memcpy(target + i * to.column_step, source + i * from.column_step, kBytes);
    }
  };
  Index first = 0;
  for (; first + kColumnsAtOnce <= columns; first += kColumnsAtOnce)
    copy(first, std::integral_constant<Index, kColumnsAtOnce>());
  copy(first, columns - first);
}

class GatheredAxis final : public AxisTransform {
 public:
  GatheredAxis(const AxisProblem& problem, Index scalar_bytes,
               FunctionRef<std::unique_ptr<AxisTransform>(const AxisProblem&)> make)
      : problem_(problem),
        pitch_(spread_pitch(problem.bins() * 2 * scalar_bytes)),
        chunk_(signals_at_once(problem, scalar_bytes, pitch_)),
        inner_(make(AxisProblem::of({problem.signals, problem.length}, 1, problem.is_real))) {}

  void run(const AxisCall& call) const override {
    Batch batch = problem_.batch(call.in.layout, call.out.layout);
    const Batch::Axis neighbours = batch.take_closest_axis();
    const int teams = side_by_side(call.threads);
    const Index tasks = teams == 1 ? 1 : kTasksPerThread * teams;
    const Index share = std::min(ceil_div(problem_.signals, tasks), neighbours.extent);
    const bool copies = !is_contiguous(call.in) || !is_contiguous(call.out);
    const Index chunk = copies ? std::min(share, chunk_) : share;
    const Index chunks = ceil_div(neighbours.extent, chunk);
    parallel_for(batch.items() * chunks, teams, [&](Index task, int team) {
      const Batch::Offsets at = batch.offsets(task / chunks);
      const Index first = task % chunks * chunk;
      const Index count = std::min(chunk, neighbours.extent - first);
      run_chunk(
          {call.direction, call.scale,
           rows_of(call.in, at.in + first * neighbours.in_stride, count, neighbours.in_stride),
           rows_of(call.out, at.out + first * neighbours.out_stride, count, neighbours.out_stride),
           teams == 1 ? call.threads : 1, call.scratch + team * team_bytes(1)});
    });
  }

  Index scratch_bytes(int threads) const override {
    const int teams = side_by_side(threads);
    return teams * team_bytes(teams == 1 ? threads : 1);
  }
  Index table_bytes() const override { return inner_->table_bytes(); }
  std::string describe() const override {
    return fmt::format("{}{}", inner_->describe(), problem_.abreast > 1 ? ", gathered" : "");
  }
  const DenseTransform* as_dense() const override {
    return problem_.abreast == 1 ? inner_->as_dense() : nullptr;
  }

 private:
  bool is_contiguous(const UntypedView& view) const {
    return view.layout.strides()[problem_.axis] == 1;
  }

  UntypedView rows_of(const UntypedView& view, Index offset, Index count, Index pitch) const {
    return {view.data + offset * view.element_bytes,
            {{count, view.layout.shape()[problem_.axis]},
             {pitch, view.layout.strides()[problem_.axis]}},
            view.element_bytes,
            view.device};
  }

  /// Every method reads all of a signal before it writes any bin, so both share one copy.
  void run_chunk(const AxisCall& call) const {
    const auto contiguous = [&](const UntypedView& rows) {
      if (rows.layout.strides()[1] == 1) return rows;
      return UntypedView(call.scratch, {rows.layout.shape(), {pitch_ / rows.element_bytes, 1}},
                         rows.element_bytes, rows.device);
    };
    const auto copy = [](const UntypedView& from, const UntypedView& to) {
      const auto grid = [](const UntypedView& rows) {
        const Strides& strides = rows.layout.strides();
        return BracketGrid{rows.data, strides[0] * rows.element_bytes,
                           strides[1] * rows.element_bytes};
      };
      const Shape& shape = from.layout.shape();
      if (from.data != to.data)
        copy_grid(grid(from), grid(to), shape[0], shape[1], from.element_bytes);
    };
    const UntypedView in = contiguous(call.in);
    const UntypedView out = contiguous(call.out);
    copy(call.in, in);
    inner_->run(
        {call.direction, call.scale, in, out, call.threads, call.scratch + chunk_ * pitch_});
    copy(out, call.out);
  }

  /// Each thread takes its own signals, unless they are few and so long that all can share each.
  int side_by_side(int threads) const {
    if (problem_.signals < 2 * threads && problem_.points() > kLongestRow) return 1;
    return static_cast<int>(std::clamp<Index>(problem_.signals, 1, threads));
  }
  Index team_bytes(int threads) const { return chunk_ * pitch_ + inner_->scratch_bytes(threads); }

  AxisProblem problem_;
  Index pitch_;  // Of the copies, in bytes.
  Index chunk_;  // The signals that are copied together.
  std::unique_ptr<AxisTransform> inner_;
};

}  // namespace

void copy_grid(BracketGrid from, BracketGrid to, Index rows, Index columns, Index element_bytes) {
  (element_bytes == 4   ? copy_elements<4>
   : element_bytes == 8 ? copy_elements<8>
                        : copy_elements<16>)(from, to, rows, columns);
}

Index spread_pitch(Index bytes) { return (ceil_div(bytes, kAlignment) | 1) * kAlignment; }

template <class T>
std::unique_ptr<AxisTransform> make_gathered_axis(
    const AxisProblem& problem,
    FunctionRef<std::unique_ptr<AxisTransform>(const AxisProblem&)> make) {
  return std::make_unique<GatheredAxis>(problem, sizeof(T), make);
}

template std::unique_ptr<AxisTransform> make_gathered_axis<float>(
    const AxisProblem&, FunctionRef<std::unique_ptr<AxisTransform>(const AxisProblem&)>);
template std::unique_ptr<AxisTransform> make_gathered_axis<double>(
    const AxisProblem&, FunctionRef<std::unique_ptr<AxisTransform>(const AxisProblem&)>);

}  // namespace twiddle::fft
