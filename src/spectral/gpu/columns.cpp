#include "spectral/gpu/columns.h"

#include "core/integer.h"
#include "spectral/gpu/kernels.h"

namespace twiddle::spectral {
namespace {

using fft::Point;
using gpu::Int;

Column column_of(const Chunk& chunk, Int line) {
  const Int column = line / chunk.planes;
  return {column / chunk.columns, column % chunk.columns, line % chunk.planes};
}

Point load_gradient(const Chunk& chunk, const gpu::Floats& gradients, Int item, int part,
                    const Column& column, Int y) {
  return fft::load_point(gradients, chunk.gradient_at(item, part, y, column.column, column.plane));
}

Point times(const Chunk& chunk, const Point& phi, const Point& g) {
  return chunk.grid.y.real ? Point{phi.re * g.re, phi.im * g.im} : phi * g;
}

void store_product(const Chunk& chunk, const Column& column, Int y, const Point& bin) {
  const bool is_real = chunk.grid.y.real;
  const Int stored = is_real ? min(y, chunk.grid.y.points - y) : y;
  const Int x = is_real ? 2 * column.column + select(stored < y, Int(1), 0) : column.column;
  fft::guarded(chunk.rows.has(stored), [&] {
    fft::store_point(
        chunk.half_way,
        chunk.half_way_at(column.item, 0, chunk.rows.place_of(stored), x, column.plane), bin);
  });
}

/// Its lines' items are each part of each item.
class ColumnsBack final : public fft::Callbacks {
 public:
  explicit ColumnsBack(const BracketGrid& grid) : chunk_(Chunk::declare(grid)) {}

  Point load(Int line, Int y) const override {
    const auto [part, column, plane] = column_of(chunk_, line);
    return load_mode(chunk_, {0, column, plane}, part, y);
  }

  void store(Int line, Int y, const Point& value) const override {
    const auto [part, column, plane] = column_of(chunk_, line);
    fft::store_point(gradients_, chunk_.gradient_at(0, part, y, column, plane), swapped(value));
  }

 private:
  Chunk chunk_;
  gpu::Floats gradients_ = gpu::output("gradients");
};

class ColumnsForward final : public fft::Callbacks {
 public:
  explicit ColumnsForward(const BracketGrid& grid) : chunk_(Chunk::declare(grid)) {}

  Point load(Int line, Int y) const override {
    const Column own = column_of(chunk_, line);
    const auto term = [&](int part) {
      const Point g = load_gradient(chunk_, gradients_, own.item, part, own, y);
      return times(
          chunk_,
          load_gradient(chunk_, field_gradients_, fields_.offset(0, own.item), 1 - part, own, y),
          g);
    };
    const Point along_x = term(0);
    return term(1) - along_x;
  }

  void store(Int line, Int y, const Point& bin) const override {
    store_product(chunk_, column_of(chunk_, line), y, bin);
  }

 private:
  Chunk chunk_;
  gpu::Floats gradients_ = gpu::input("gradients");
  gpu::Floats field_gradients_ = gpu::input("field_gradients");
  ItemWalk fields_;
};

}  // namespace

Point load_mode(const Chunk& chunk, const Column& column, Int part, Int y) {
  const auto load = [&](Int mode, Int x) {
    const Int at = chunk.half_way_at(column.item, part, chunk.rows.place_of(mode), x, column.plane);
    return chunk.rows.zero_if_dropped(mode, fft::load_point(chunk.half_way, at));
  };
  if (!chunk.grid.y.real) return swapped(load(y, column.column));
  const Index ny = chunk.grid.y.points;
  const Index nx = chunk.grid.x.points;
  const Int stored = min(y, ny - y);
  const auto mirrored = [&](const Point& mode) {
    const gpu::Float im = select(y < ny - y, mode.im, -mode.im);
    return Point{mode.re, select(either(equal(y, 0), equal(2 * y, ny)), gpu::Float(0), im)};
  };
  const Int second = 2 * column.column + 1;
  const Point a = mirrored(load(stored, 2 * column.column));
  const Point b =
      mirrored(nx % 2 == 0 ? load(stored, second)
                           : fft::zero_unless(second < nx, load(stored, min(second, nx - 1))));
  return {a.im + b.re, a.re - b.im};
}

void bracket_column(const Chunk& chunk, const fft::GroupTransform& group, const fft::Chirp& chirp,
                    const Column& column, const gpu::Floats& field_gradients, Int field,
                    gpu::Bool is_real) {
  // Both parts leave the same points in the same threads, so the first waits in registers.
  const auto term = [&](int part) {
    fft::Bins bins = chirp.transform(
        group, [&](Int /*team*/, Int y) { return load_mode(chunk, column, part, y); });
    bins.update([&](Int y, Point& value) {
      value = times(chunk, load_gradient(chunk, field_gradients, field, 1 - part, column, y),
                    swapped(value));
    });
    return bins;
  };
  std::vector<Point> along_x;
  term(0).update([&](Int /*y*/, Point& value) { along_x.push_back(value); });
  fft::Bins products = term(1);
  auto other = along_x.begin();
  products.update([&](Int /*y*/, Point& value) { value = value - *other++; });
  products.store([&](Int y, const Point& value) { group.put(group.team(), y, value); });
  gpu::barrier();

  const fft::Bins bins =
      chirp.transform(group, [&](Int team, Int y) { return group.get(team, y); });
  when(is_real,
       [&] { bins.store([&](Int y, const Point& bin) { store_product(chunk, column, y, bin); }); });
}

gpu::Floats declare_reused_twiddles(const std::string& name, Index length, bool is_double) {
  return largest_factor(length) > (is_double ? 5 : 7) ? gpu::input(name) : gpu::table(name);
}

fft::Use columns_back(const BracketGrid& grid) {
  return {fmt::format("columns_back_{}", grid.y.points),
          [grid] { return std::make_unique<ColumnsBack>(grid); }};
}

fft::Use columns_forward(const BracketGrid& grid) {
  return {fmt::format("columns_forward_{}", grid.y.points),
          [grid] { return std::make_unique<ColumnsForward>(grid); }};
}

gpu::Kernel make_fused_columns_kernel(const BracketGrid& grid, const fft::GroupSchedule& schedule,
                                      bool is_double) {
  const auto body = [&] {
    const Chunk chunk = Chunk::declare(grid);
    const gpu::Floats field_gradients = gpu::input("field_gradients");
    const ItemWalk fields;
    const fft::Chirp chirp{gpu::table("chirp"), grid.y.points};
    const Int lines = gpu::scalar("lines");
    const fft::GroupTransform group(schedule,
                                    declare_reused_twiddles("twiddles", schedule.length, is_double),
                                    gpu::shared("tile", schedule.shared_reals()));
    const Int line = gpu::group_index() * schedule.teams + group.team();
    const Column own = column_of(chunk, min(line, lines - 1));
    bracket_column(chunk, group, chirp, own, field_gradients, fields.offset(0, own.item),
                   line < lines);
  };
  gpu::Kernel kernel = gpu::record(fmt::format("columns_{}", grid.y.points),
                                   schedule.group_threads(), body, is_double);
  kernel.most_registers = is_double || schedule.most_points() > 12 ? 255 : 128;
  return kernel;
}

}  // namespace twiddle::spectral
