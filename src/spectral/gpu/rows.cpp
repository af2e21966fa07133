#include "spectral/gpu/rows.h"

#include "spectral/gpu/kernels.h"

namespace twiddle::spectral {
namespace {

using fft::Point;
using gpu::Int;

/// `GridAxis::slope`.
Int slope(Int mode, const GridAxis& axis) {
  const Int frequency = select(2 * mode < axis.points, mode, mode - axis.points);
  return axis.real ? select(equal(2 * mode, axis.points), Int(0), frequency) : frequency;
}

class RowsBack final : public fft::Callbacks {
 public:
  explicit RowsBack(const BracketGrid& grid) : chunk_(Chunk::declare(grid)) {}

  Point load(Int line, Int x) const override {
    return source_.derivative(source_.mode(row_of(line), x), part_of(line), row_of(line), x);
  }

  void store(Int line, Int x, const Point& value) const override {
    const auto [item, row, plane] = row_of(line);
    fft::store_point(chunk_.half_way, chunk_.half_way_at(item, part_of(line), row, x, plane),
                     swapped(value));
  }

 private:
  /// A row's two parts are neighbours, so the second finds it in cache.
  Int part_of(Int line) const { return line / chunk_.planes % 2; }
  Row row_of(Int line) const {
    const Int row = line / chunk_.planes / 2;
    return {row / chunk_.rows.count, row % chunk_.rows.count, line % chunk_.planes};
  }

  Chunk chunk_;
  RowSource source_{chunk_};
};

class RowsForward final : public fft::Callbacks {
 public:
  explicit RowsForward(const BracketGrid& grid) : chunk_(Chunk::declare(grid)) {}

  Point load(Int line, Int x) const override { return load_product(chunk_, row_of(line), x); }
  void store(Int line, Int x, const Point& bin) const override {
    target_.store(row_of(line), x, bin);
  }

 private:
  Row row_of(Int line) const {
    const Int row = line / chunk_.planes;
    return {row / chunk_.rows.count, row % chunk_.rows.count, line % chunk_.planes};
  }

  Chunk chunk_;
  RowTarget target_{chunk_};
};

}  // namespace

Point RowSource::mode(const Row& row, Int x) const {
  const Int at = modes_.at(row.item, chunk_.rows.mode_at(row.row), x, row.plane);
  return chunk_.x_modes.zero_if_dropped(x, fft::load_point(modes_.memory, at));
}

Point RowSource::derivative(const Point& mode, Int part, const Row& row, Int x) const {
  const Int j = select(equal(part, 0), slope(x, chunk_.grid.x),
                       slope(chunk_.rows.mode_at(row.row), chunk_.grid.y));
  return swapped(scaled(Point{-mode.im, mode.re}, to_real(j) * factor_));
}

/// Two real columns went forward as one complex one, Z. Their places hold Z[y] and Z[-y], which
/// give twice the spectrum of each.
Point load_product(const Chunk& chunk, const Row& row, Int x) {
  const auto load = [&](Int column) {
    return fft::load_point(chunk.half_way,
                           chunk.half_way_at(row.item, 0, row.row, column, row.plane));
  };
  if (!chunk.grid.x.real) return load(x);
  const Int first = x / 2 * 2;
  const Point low = load(first);
  const Point high = load(
      select(either(equal(row.row, 0), equal(2 * row.row, chunk.grid.y.points)), first, first + 1));
  return {select(equal(x, first), low.re + high.re, low.im + high.im),
          select(equal(x, first), low.im - high.im, high.re - low.re)};
}

void RowTarget::store(const Row& row, Int x, const Point& bin) const {
  const gpu::Floats& modes = modes_.memory;
  const KeptModes& rows = chunk_.rows;
  const auto at = [&](Int y) { return modes_.at(row.item, y, x, row.plane); };
  const Int target = at(rows.mode_at(row.row));
  when(
      accumulates_,
      [&] {
        fft::guarded(chunk_.x_modes.has(x), [&] {
          fft::store_point(modes, target, fft::load_point(modes, target) + bin);
        });
      },
      [&] {
        fft::store_point(modes, target, chunk_.x_modes.zero_if_dropped(x, bin));
        for (Index first = 0; first < rows.dropped; first += rows.count)
          when(row.row < rows.dropped - first,
               [&] { fft::store_point(modes, at(row.row + (rows.low + first)), {0, 0}); });
      });
}

fft::Use rows_back(const BracketGrid& grid) {
  return {fmt::format("rows_back_{}", grid.x.points),
          [grid] { return std::make_unique<RowsBack>(grid); }};
}

fft::Use rows_forward(const BracketGrid& grid) {
  return {fmt::format("rows_forward_{}", grid.x.points),
          [grid] { return std::make_unique<RowsForward>(grid); }};
}

}  // namespace twiddle::spectral
