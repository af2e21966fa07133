// The bracket of planes that fit shared memory. A group takes a few neighbouring planes of one
// item.
#include <map>

#include "spectral/gpu/columns.h"
#include "spectral/gpu/kernels.h"
#include "spectral/gpu/rows.h"

namespace twiddle::spectral {
namespace {

using fft::Point;
using gpu::Int;

class PlaneKernel {
 public:
  PlaneKernel(const BracketGrid& grid, const ResidentPlanes& schedule)
      : schedule_(schedule),
        chunk_{grid, gpu::shared("half_way", schedule.half_way_reals), schedule.planes,
               schedule.pitch, schedule.odd_start} {}

  /// The gradients of a group's planes count as those of an item.
  void record_gradients() const {
    const gpu::Floats gradients = gpu::output("gradients");
    rows_back();
    for_each_line(columns_, chunk_.columns, [&](Int column, Int plane, gpu::Bool is_real) {
      for (const int part : {0, 1}) {
        const fft::Bins bins = y_chirp_.transform(columns_, [&](Int /*team*/, Int y) {
          return load_mode(chunk_, {0, column, plane}, part, y);
        });
        when(is_real, [&] {
          bins.store([&](Int y, const Point& value) {
            fft::store_point(gradients,
                             chunk_.gradient_at(gpu::group_index(), part, y, column, plane),
                             swapped(value));
          });
        });
      }
    });
  }

  void record_bracket() const {
    const gpu::Floats field_gradients = gpu::input("field_gradients");
    const Int field = ItemWalk().offset(0, item_) * item_groups_ + group_in_item_;
    const RowTarget target(chunk_);
    rows_back();
    for_each_line(columns_, chunk_.columns, [&](Int column, Int plane, gpu::Bool is_real) {
      bracket_column(chunk_, columns_, y_chirp_, {0, column, plane}, field_gradients, field,
                     is_real);
    });
    for_each_line(rows_, chunk_.rows.count, [&](Int row, Int plane, gpu::Bool is_real) {
      const fft::Bins bins = x_chirp_.transform(
          rows_, [&](Int /*team*/, Int x) { return load_product(chunk_, {0, row, plane}, x); });
      when(both(is_real, first_plane_ + plane < planes_), [&] {
        bins.store([&](Int x, const Point& bin) {
          target.store({item_, row, first_plane_ + plane}, x, bin);
        });
      });
    });
  }

 private:
  /// A team with no line left gets the last again, and false.
  void for_each_line(const fft::GroupTransform& group, Index per_plane,
                     FunctionRef<void(Int, Int plane, gpu::Bool is_real)> body) const {
    const Index count = per_plane * schedule_.planes;
    fft::for_each_run(count, count, group.schedule().teams, [&](Int first) {
      const Int line = min(first + group.team(), count - 1);
      body(line / schedule_.planes, line % schedule_.planes, first + group.team() < count);
    });
  }

  /// Each mode is read once, and waits in a register for its second derivative.
  void rows_back() const {
    const RowSource source(chunk_);
    for_each_line(rows_, chunk_.rows.count, [&](Int row, Int plane, gpu::Bool is_real) {
      const Row own{item_, row, min(first_plane_ + plane, planes_ - 1)};
      std::map<int, Point> modes;
      for (const int part : {0, 1}) {
        const fft::Bins bins = x_chirp_.transform(rows_, [&](Int /*team*/, Int x) {
          if (!modes.contains(x.id)) modes[x.id] = source.mode(own, x);
          return source.derivative(modes[x.id], part, own, x);
        });
        when(is_real, [&] {
          bins.store([&](Int x, const Point& value) {
            fft::store_point(chunk_.half_way, chunk_.half_way_at(0, part, row, x, plane),
                             swapped(value));
          });
        });
      }
    });
  }

  fft::GroupTransform transform_for(const fft::LineSchedule& lines,
                                    const std::string& twiddles) const {
    return {lines.passes[0], declare_reused_twiddles(twiddles, lines.padded, lines.is_double),
            tile_};
  }

  const ResidentPlanes& schedule_;
  Chunk chunk_;

  gpu::Floats tile_ = gpu::shared("tile", schedule_.tile_reals());
  fft::GroupTransform rows_ = transform_for(schedule_.rows, "twiddles_x");
  fft::GroupTransform columns_ = transform_for(schedule_.columns, "twiddles_y");
  fft::Chirp x_chirp_{gpu::table("chirp_x"), schedule_.rows.length};
  fft::Chirp y_chirp_{gpu::table("chirp_y"), schedule_.columns.length};
  Int planes_ = gpu::scalar("planes");
  Int item_groups_ = (planes_ + (schedule_.planes - 1)) / schedule_.planes;
  Int item_ = gpu::group_index() / item_groups_;
  Int group_in_item_ = gpu::group_index() % item_groups_;
  Int first_plane_ = group_in_item_ * schedule_.planes;
};

}  // namespace

std::array<gpu::Kernel, 2> make_plane_kernels(const BracketGrid& grid,
                                              const ResidentPlanes& schedule) {
  const auto make = [&](std::string_view name, void (PlaneKernel::*record)() const) {
    gpu::Kernel kernel = gpu::record(
        fmt::format("{}_{}x{}", name, grid.y.points, grid.x.points), schedule.group_threads(),
        [&] { (PlaneKernel(grid, schedule).*record)(); }, schedule.rows.is_double);
    kernel.most_registers = schedule.rows.is_double ? 255 : 128;
    return kernel;
  };
  return {make("gradients", &PlaneKernel::record_gradients),
          make("bracket", &PlaneKernel::record_bracket)};
}

}  // namespace twiddle::spectral
