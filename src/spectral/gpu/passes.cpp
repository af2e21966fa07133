#include "spectral/gpu/passes.h"

#include "core/integer.h"
#include "gpu/staging.h"
#include "spectral/gpu/kernels.h"

namespace twiddle::spectral {

Items::Items(const gpu::Box& box, int operand, const Layout& array) : memory(box.memory(operand)) {
  std::copy(array.strides().end() - 3, array.strides().end(), strides.begin());
  for (const gpu::Box::Axis& axis : box.axes())
    all_axes.at(rank++) = {axis.extent, {axis.strides[operand]}};
}

Items Items::distinct() const {
  Items items = *this;
  items.rank = 0;
  for (const gpu::Box::Axis& axis : axes()) {
    if (axis.strides[0] != 0) items.all_axes[items.rank++] = axis;
  }
  return items;
}

Items Items::numbered() const {
  Items items = *this;
  Index inner = 1;
  for (std::size_t i = rank; i-- > 0;) {
    gpu::Box::Axis& axis = items.all_axes[i];
    if (axis.strides[0] != 0) axis.strides[0] = std::exchange(inner, inner * axis.extent);
  }
  return items;
}

Index Items::count() const {
  Index product = 1;
  for (const gpu::Box::Axis& axis : axes()) product *= axis.extent;
  return product;
}

bool Items::operator==(const Items& other) const {
  return memory.origin == other.memory.origin &&
         std::ranges::equal(axes(), other.axes(), [](const auto& a, const auto& b) {
           return a.extent == b.extent && a.strides == b.strides;
         });
}

void Items::describe(gpu::Arguments& arguments, std::string_view prefix) const {
  ItemWalk::describe(arguments, axes(), 0, prefix);
  arguments.add({{prefix.substr(0, prefix.size() - 1), memory},
                 {{prefix, "y"}, strides[0]},
                 {{prefix, "x"}, strides[1]},
                 {{prefix, "z"}, strides[2]}});
}

namespace {

/// Three launches, with g's derivatives along x in memory between them.
class LinePasses final : public Passes {
 public:
  LinePasses(const BracketGrid& grid, const GpuSchedule& schedule, Device device)
      : grid_(grid),
        schedule_(schedule),
        kept_rows_(Kept(grid.y).count),
        rows_(schedule.rows, device),
        columns_(schedule.columns, device),
        rows_back_(rows_.compile(rows_back(grid))),
        rows_forward_(rows_.compile(rows_forward(grid))),
        columns_back_(columns_.compile(columns_back(grid))) {
    const bool is_double = schedule.columns.is_double;
    if (const auto& fused = schedule.fused_columns) {
      fused_columns_ =
          &gpu::runtime_for(device).compile(make_fused_columns_kernel(grid, *fused, is_double));
      fused_twiddles_ = gpu::upload_reals(fft::make_twiddles(*fused), device, is_double);
    } else {
      columns_forward_ = columns_.compile(columns_forward(grid));
    }
  }

  void differentiate(const Context& context, const Items& phi, double factor) const override {
    take_rows_back(context, phi, factor);
    take_columns_back(context, phi, context.field_gradients);
  }

  void bracket(const Context& context, const Items& fields, const Items& g, const Items& out,
               bool accumulates) const override {
    take_rows_back(context, g, grid_.slope_unit(schedule_.columns.is_double));

    const Index columns = g.count() * context.planes * complex_columns(grid_);
    gpu::Arguments of_columns = chunk(context).add({{"field_gradients", context.field_gradients}});
    ItemWalk::describe(of_columns, fields.axes());
    if (const auto& fused = schedule_.fused_columns) {
      of_columns.add(
          {{"twiddles", fused_twiddles_}, {"chirp", columns_.chirp()}, {"lines", columns}});
      fused_columns_->launch(ceil_div(columns, fused->teams), of_columns, context.stream);
    } else {
      take_columns_back(context, g, context.gradients);
      columns_.launch(columns_forward_, columns, of_columns.add({{"gradients", context.gradients}}),
                      context.line_scratch, context.stream);
    }

    gpu::Arguments of_rows = chunk(context).add({{"accumulates", accumulates}});
    out.describe(of_rows, "result_");
    rows_.launch(rows_forward_, g.count() * context.planes * kept_rows_, of_rows,
                 context.line_scratch, context.stream);
  }

  Index line_scratch_bytes() const override {
    const Index parts = 2 * schedule_.chunk_items * schedule_.chunk_planes;
    return std::max(rows_.scratch_bytes(parts * kept_rows_),
                    columns_.scratch_bytes(parts * complex_columns(grid_)));
  }

  std::string describe() const override {
    return fmt::format("y: {}; x: {}",
                       schedule_.fused_columns ? to_string(*schedule_.fused_columns)
                                               : to_string(columns_.schedule()),
                       to_string(rows_.schedule()));
  }

 private:
  static gpu::Arguments chunk(const Context& context) {
    return {{"half_way", context.half_way}, {"planes", context.planes}};
  }

  void take_rows_back(const Context& context, const Items& items, double factor) const {
    gpu::Arguments arguments = chunk(context).add({{"factor", factor}});
    items.describe(arguments, "g_");
    rows_.launch(rows_back_, 2 * items.count() * context.planes * kept_rows_, arguments,
                 context.line_scratch, context.stream);
  }

  void take_columns_back(const Context& context, const Items& items,
                         const gpu::Binding& gradients) const {
    columns_.launch(columns_back_, 2 * items.count() * context.planes * complex_columns(grid_),
                    chunk(context).add({{"gradients", gradients}}), context.line_scratch,
                    context.stream);
  }

  BracketGrid grid_;
  GpuSchedule schedule_;
  Index kept_rows_;
  fft::LineTransform rows_;
  fft::LineTransform columns_;
  fft::LineTransform::Programs rows_back_;
  fft::LineTransform::Programs rows_forward_;
  fft::LineTransform::Programs columns_back_;
  fft::LineTransform::Programs columns_forward_;
  const gpu::Program* fused_columns_ = nullptr;
  Buffer fused_twiddles_;
};

/// One launch, with them in shared memory.
class PlanePasses final : public Passes {
 public:
  PlanePasses(const BracketGrid& grid, const ResidentPlanes& schedule, Device device)
      : planes_(schedule.planes),
        unit_(grid.slope_unit(schedule.rows.is_double)),
        rows_(schedule.rows, device),
        columns_(schedule.columns, device) {
    const auto [gradients, bracket] = make_plane_kernels(grid, schedule);
    gradients_ = &gpu::runtime_for(device).compile(gradients);
    bracket_ = &gpu::runtime_for(device).compile(bracket);
  }

  void differentiate(const Context& context, const Items& phi, double factor) const override {
    launch(*gradients_, context, phi, {{"gradients", context.field_gradients}, {"factor", factor}});
  }

  void bracket(const Context& context, const Items& fields, const Items& g, const Items& out,
               bool accumulates) const override {
    gpu::Arguments arguments = {{"field_gradients", context.field_gradients},
                                {"factor", unit_},
                                {"accumulates", accumulates}};
    ItemWalk::describe(arguments, fields.axes());
    out.describe(arguments, "result_");
    launch(*bracket_, context, g, arguments);
  }

  Index line_scratch_bytes() const override { return 0; }

  std::string describe() const override {
    return fmt::format("y: {}; x: {}; {} planes to a group", to_string(columns_.schedule()),
                       to_string(rows_.schedule()), planes_);
  }

 private:
  void launch(const gpu::Program& program, const Context& context, const Items& items,
              gpu::Arguments arguments) const {
    items.describe(arguments, "g_");
    arguments.add({{"twiddles_x", rows_.twiddles()},
                   {"twiddles_y", columns_.twiddles()},
                   {"chirp_x", rows_.chirp()},
                   {"chirp_y", columns_.chirp()},
                   {"planes", context.planes}});
    program.launch(items.count() * ceil_div(context.planes, planes_), arguments, context.stream);
  }

  Index planes_;
  double unit_;
  fft::LineTransform rows_;
  fft::LineTransform columns_;
  const gpu::Program* gradients_;
  const gpu::Program* bracket_;
};

}  // namespace

std::unique_ptr<Passes> make_passes(const BracketGrid& grid, const GpuSchedule& schedule,
                                    Device device) {
  if (schedule.resident) return std::make_unique<PlanePasses>(grid, *schedule.resident, device);
  return std::make_unique<LinePasses>(grid, schedule, device);
}

}  // namespace twiddle::spectral
