// The kernels of a `PlaneSchedule`.
#include "core/integer.h"
#include "spectral/term/gpu/bins.h"
#include "spectral/term/gpu/peaks.h"
#include "spectral/term/gpu/plane_schedule.h"

namespace twiddle::spectral::term {
namespace {

using fft::Point;
using gpu::Int;

/// A column, or a pair of rows, of one of the group's items.
struct Spot {
  Int slot;
  Int index;
  Int item;
};

/// The slots of a few items, or a strip of them. Rows and columns count from the strip's first.
struct Slots {
  /// These two count reals. A pair of rows has its points where both had their modes.
  Int point_at(Int slot, Int pair, Int x, Int item) const {
    return start +
           2 * (((slot * (layout.rows / layout.paired) + pair) * layout.pitch + x) * layout.items +
                item);
  }
  Int mode_at(Int slot, Int row, Int column, Int item) const {
    return point_at(slot, row / layout.paired, row % layout.paired * layout.columns + column, item);
  }

  gpu::Floats memory;
  SlotLayout layout;
  Int start = 0;
};

class SweepKernel {
 public:
  SweepKernel(const Problem& problem, const Request& request, const PlaneSchedule& schedule,
              const PlaneTask& task, const SweepSchedule& sweep)
      : problem_(problem), request_(request), schedule_(schedule), task_(task), sweep_(sweep) {}

  void record() const {
    const Sweep sweep = sweep_.sweep;
    const bool is_whole = sweep == Sweep::whole;
    const bool is_last = &task_ == &schedule_.tasks.back();
    const Index values = std::ssize(task_.values.members);
    const Index spectra = schedule_.spectra;
    const Slots& between = is_whole ? tile_ : stored_;
    if ((is_whole || sweep == Sweep::columns_back) && values > 0) {
      load_modes();
      take_columns_back(values, between);
    }
    if (is_whole || sweep == Sweep::rows) {
      if (values > 0) take_rows_back(values, between, is_last ? tile_ : stored_);
      if (!is_last) return;
      take_products();
      if (spectra == 0) return;
      take_rows_forward(spectra, between);
    }
    if (is_whole || sweep == Sweep::columns_forward) {
      take_columns_forward(spectra, between);
      store_modes();
    }
  }

 private:
  /// Where the strip's own column or pair of rows is in `slots`. Any past the end repeat the last.
  Int column_in(const Slots& slots, Int own) const {
    return &slots == &tile_ ? own : column_of(own);
  }
  Int pair_in(const Slots& slots, Int own) const { return &slots == &tile_ ? own : pair_of(own); }
  Int column_of(Int own) const { return min(first_column_ + own, x_.kept() - 1); }
  Int pair_of(Int own) const { return min(first_pair_ + own, task_.stored.rows / paired_ - 1); }

  Indices indices_at(Int row, Int column) const {
    Indices indices = batch_indices_;
    indices[indices.size() + y_.position] = row;
    indices[indices.size() + x_.position] = column;
    return indices;
  }

  /// A thread keeps to one item. Neighbours take elements that are neighbours in the caller's
  /// arrays.
  void for_each_element(Index rows, Index columns, bool rows_are_closest,
                        FunctionRef<void(Int row, Int column)> body) const {
    if (rows * columns == 0) return;
    repeat(gpu::thread_index() / items_, rows * columns, sweep_.threads / items_, [&](Int element) {
      rows_are_closest ? body(element % rows, element / rows)
                       : body(element / columns, element % columns);
    });
  }
  void for_each_mode(Index rows, Index columns, FunctionRef<void(Int row, Int column)> body) const {
    for_each_element(rows, columns, y_.position > x_.position, body);
  }

  /// A team with no line left gets the last again, and false.
  void run_lines(std::size_t axis, Index slots, Index per_slot,
                 FunctionRef<Point(const Spot&, Int)> load,
                 FunctionRef<void(const fft::GroupTransform&, const fft::Bins&, const Spot&,
                                  gpu::Bool is_real)>
                     finish) const {
    const fft::GroupTransform group(sweep_.groups.at(axis), twiddles_.at(axis), exchange_);
    const Index count = slots * per_slot * items_;
    fft::for_each_run(count, count, group.schedule().teams, [&](Int first) {
      const Int line = min(first + group.team(), count - 1);
      const Spot spot{line / items_ / per_slot, line / items_ % per_slot, line % items_};
      finish(group,
             group.transform([&](Int /*team*/, Int j) { return load(spot, j); },
                             group.schedule().length),
             spot, first + group.team() < count);
    });
  }
  void transform_lines(std::size_t axis, Index slots, Index per_slot,
                       FunctionRef<Point(const Spot&, Int)> load,
                       FunctionRef<void(const Spot&, Int, const Point&)> store) const {
    run_lines(axis, slots, per_slot, load,
              [&](const fft::GroupTransform& /*group*/, const fft::Bins& bins, const Spot& spot,
                  gpu::Bool is_real) {
                when(is_real,
                     [&] { bins.store([&](Int k, const Point& bin) { store(spot, k, bin); }); });
              });
  }

  void load_modes() const {
    const Code code = lower_loads(setting_, task_.values.members, problem_.to_space_factor());
    for_each_mode(y_.kept(), columns_, [&](Int row, Int column) {
      const Site site = evaluator_.kept_mode(indices_at(row, column_of(column)));
      for (int slot = 0;
           const Point& mode : evaluator_.evaluate(code, site, [](int) { return Point{0, 0}; }))
        fft::store_point(tile_.memory, tile_.mode_at(slot++, row, column, own_item_), mode);
    });
    gpu::barrier();
  }

  void take_columns_back(Index slots, const Slots& to) const {
    transform_lines(
        0, slots, columns_,
        [&](const Spot& line, Int j) {
          return swapped(load_bin(y_, j, [&](Int row) {
            return fft::load_point(tile_.memory,
                                   tile_.mode_at(line.slot, row, line.index, line.item));
          }));
        },
        [&](const Spot& line, Int y, const Point& value) {
          fft::store_point(to.memory,
                           to.mode_at(line.slot, y, column_in(to, line.index), line.item),
                           swapped(value));
        });
  }

  /// An odd last row is paired with itself.
  void take_rows_back(Index slots, const Slots& from, const Slots& to) const {
    const auto bin_of = [&](const Spot& line, int part, Int j) {
      const Int pair = pair_in(from, line.index);
      const Int skipped =
          part == 0 ? 0 : select(2 * pair + 1 < y_.points, Int(from.layout.columns), 0);
      return load_bin(x_, j, [&](Int column) {
        return fft::load_point(from.memory,
                               from.point_at(line.slot, pair, skipped + column, line.item));
      });
    };
    transform_lines(
        1, slots, pairs_,
        [&](const Spot& line, Int j) {
          const Point first = bin_of(line, 0, j);
          return swapped(paired_ == 1 ? first : add_i(first, bin_of(line, 1, j)));
        },
        [&](const Spot& line, Int x, const Point& value) {
          // In scratch this works in place, so a repeat of the last pair may have read its result.
          const gpu::Bool is_own = first_pair_ + line.index < task_.stored.rows / paired_;
          fft::guarded(&to == &tile_ ? std::nullopt : std::optional(is_own), [&] {
            fft::store_point(to.memory,
                             to.point_at(line.slot, pair_in(to, line.index), x, line.item),
                             swapped(value));
          });
        });
  }

  /// That of a value at one point, or at those of a pair of rows.
  Point load_value(int value, Int pair, Int x) const {
    for (const PlaneTask& task : schedule_.tasks) {
      const std::vector<int>& members = task.values.members;
      const Index slot = std::ranges::find(members, value) - members.begin();
      if (slot == std::ssize(members)) continue;
      if (&task == &task_)
        return fft::load_point(tile_.memory, tile_.point_at(slot, pair, x, own_item_));
      const Int item = offset_in(Layout(task.values.batch), batch_indices_);
      const Slots shared{stored_.memory, task.stored,
                         task.start + item / items_ * task.stored.reals()};
      return fft::load_point(shared.memory, shared.point_at(slot, pair_of(pair), x, item % items_));
    }
    return {0, 0};
  }

  void take_products() const {
    const Code code = lower_products(setting_, physical_roots(problem_, request_));
    const Peaks peaks(problem_, request_.largest.size());
    for_each_element(pairs_, x_.points, false, [&](Int pair, Int x) {
      std::vector<Point> values;
      while (values.size() < problem_.stages.values.size())
        values.push_back(load_value(static_cast<int>(values.size()), pair, x));
      const auto products_of = [&](int part) {
        const Indices indices = indices_at(min(pair_of(pair) * paired_ + part, y_.points - 1), x);
        return evaluator_.evaluate(code, {indices, indices}, [&](int i) {
          return paired_ == 1 ? values[i] : Point{part == 0 ? values[i].re : values[i].im, 0};
        });
      };
      std::vector<Point> products = products_of(0);
      if (paired_ == 2) {
        for (std::size_t i = 0; const Point& second : products_of(1)) products[i++].im = second.re;
      }
      for (Index slot = 0; slot < schedule_.spectra; ++slot)
        fft::store_point(tile_.memory, tile_.point_at(slot, pair, x, own_item_), products[slot]);
      peaks.take_last(products);
    });
    gpu::barrier();
    const Int group = first_item_ / items_ * sweep_.strips + strip_;
    peaks.store(stored_.memory, schedule_.peaks_start + group * request_.largest.size());
  }

  /// A pair's two spectra come from the bins k and -k of its one.
  void take_rows_forward(Index slots, const Slots& to) const {
    const auto load = [&](const Spot& line, Int x) {
      return fft::load_point(tile_.memory, tile_.point_at(line.slot, line.index, x, line.item));
    };
    const auto store = [&](const Spot& line, Int column, const Point& mode) {
      fft::store_point(to.memory,
                       to.point_at(line.slot, pair_in(to, line.index), column, line.item), mode);
    };
    run_lines(1, slots, pairs_, load,
              [&](const fft::GroupTransform& group, const fft::Bins& bins, const Spot& line,
                  gpu::Bool is_real) {
                if (paired_ == 2) {
                  bins.store([&](Int k, const Point& bin) { group.put(group.team(), k, bin); });
                  gpu::barrier();
                }
                when(is_real, [&] {
                  bins.store([&](Int k, const Point& bin) {
                    if (paired_ == 1)
                      return when(is_kept(x_, k), [&] { store(line, place_of(x_, k), bin); });
                    when(k < x_.kept(), [&] {
                      const Point image = group.get(group.team(), (x_.points - k) % x_.points);
                      store(line, k,
                            scaled(Point{bin.re + image.re, bin.im - image.im}, gpu::Float(0.5)));
                      store(line, to.layout.columns + k,
                            scaled(Point{bin.im + image.im, image.re - bin.re}, gpu::Float(0.5)));
                    });
                  });
                });
              });
  }

  void take_columns_forward(Index slots, const Slots& from) const {
    transform_lines(
        0, slots, columns_,
        [&](const Spot& line, Int y) {
          return fft::load_point(
              from.memory, from.mode_at(line.slot, y, column_in(from, line.index), line.item));
        },
        [&](const Spot& line, Int k, const Point& bin) {
          when(is_kept(y_, k), [&] {
            fft::store_point(tile_.memory,
                             tile_.mode_at(line.slot, place_of(y_, k), line.index, line.item), bin);
          });
        });
  }

  /// A strip also clears its columns' dropped rows, and its share of the dropped columns.
  void store_modes() const {
    const Code code = lower_stores(setting_, problem_.to_modes_factor());
    const Index share = ceil_div(x_.dropped(), sweep_.strips);
    when(first_item_ + own_item_ < task_.values.batch.elements(), [&] {
      for_each_mode(y_.modes(), columns_, [&](Int y, Int column) {
        const gpu::Bool is_low = y < y_.low();
        Site site = evaluator_.kept_mode(
            indices_at(select(is_low, y, y - y_.dropped()), column_of(column)));
        site.indices[site.indices.size() + y_.position] = y;
        const auto spectrum = [&](int slot) {
          return evaluator_.load_spectrum(tile_.memory, site, [&](const Indices& places) {
            return tile_.mode_at(slot, places[places.size() + y_.position], column, own_item_);
          });
        };
        const auto store = [&] {
          for (std::size_t i = 0; const Point& mode : evaluator_.evaluate(code, site, spectrum))
            evaluator_.store_result(i++, site.indices, mode);
        };
        when(first_column_ + column < x_.kept(), [&] {
          when(either(is_low, y_.low() + y_.dropped() - 1 < y), store,
               [&] { evaluator_.clear_results(site.indices); });
        });
      });
      for_each_mode(y_.modes(), share, [&](Int y, Int column) {
        const Int dropped = strip_ * share + column;
        when(dropped < x_.dropped(),
             [&] { evaluator_.clear_results(indices_at(y, x_.low() + dropped)); });
      });
    });
  }

  const Problem& problem_;
  const Request& request_;
  const PlaneSchedule& schedule_;
  const PlaneTask& task_;
  const SweepSchedule& sweep_;
  Setting setting_ = setting_of(problem_, request_);
  const Axis& y_ = problem_.axes[0];
  const Axis& x_ = problem_.axes[1];
  Index items_ = task_.stored.items;
  Index paired_ = task_.stored.paired;
  /// Of the strip.
  Index columns_ = std::min(sweep_.tile.columns, x_.kept());
  Index pairs_ = sweep_.tile.rows / paired_;

  Evaluator evaluator_{problem_, request_};
  std::array<gpu::Floats, 2> twiddles_ = {gpu::table("twiddles_0"), gpu::table("twiddles_1")};
  gpu::Floats exchange_ = gpu::shared("exchange", sweep_.exchange_reals());
  Slots tile_{gpu::shared("tile", sweep_.tile.reals()), sweep_.tile};
  Slots stored_{gpu::output("slots"), task_.stored,
                task_.start + gpu::group_index() / sweep_.strips * task_.stored.reals()};
  Int strip_ = gpu::group_index() % sweep_.strips;
  Int first_column_ = sweep_.sweep == Sweep::rows ? 0 : strip_ * columns_;
  Int first_pair_ = sweep_.sweep == Sweep::rows ? strip_ * pairs_ : 0;
  Int first_item_ = gpu::scalar("first_item") + gpu::group_index() / sweep_.strips * items_;
  Int own_item_ = gpu::thread_index() % items_;
  Indices batch_indices_ = indices_of(
      min(first_item_ + own_item_, task_.values.batch.elements() - 1), task_.values.batch);
};

}  // namespace

gpu::Kernel make_sweep_kernel(const Problem& problem, const Request& request,
                              const PlaneSchedule& schedule, const PlaneTask& task,
                              const SweepSchedule& sweep) {
  constexpr std::array kNames = {"term_planes", "term_columns_back", "term_rows",
                                 "term_columns_forward"};
  gpu::Kernel kernel = gpu::record(
      kNames.at(static_cast<std::size_t>(sweep.sweep)), sweep.threads,
      [&] { SweepKernel(problem, request, schedule, task, sweep).record(); }, problem.is_double);
  kernel.most_registers = problem.is_double ? 255 : 128;
  return kernel;
}

}  // namespace twiddle::spectral::term
