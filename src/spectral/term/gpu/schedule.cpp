#include "spectral/term/gpu/schedule.h"

#include <map>

#include "core/check.h"
#include "core/integer.h"

namespace twiddle::spectral::term {
namespace {

/// Values or spectra of one shape, which are transformed together.
struct Stack {
  std::vector<int> members;
  Shape shape;
  Index start = 0;
  int parts = 2;

  Index member_reals() const { return checked_product(shape.elements(), parts); }
  Block block(Index i) const { return {start + i * member_reals(), shape}; }
};

class Scheduler {
 public:
  Scheduler(const Problem& problem, const Request& request)
      : problem_(problem), request_(request), setting_(setting_of(problem, request)) {}

  Schedule run() {
    std::vector<Stack> values = stacks_of_values();
    place(values);
    for (const Stack& stack : values)
      add(Stage{Stage::Role::loads,
                lower_loads(setting_, stack.members, problem_.to_space_factor()),
                stack.shape,
                {},
                blocks_of({stack})});
    for (int d = 0; d < problem_.rank(); ++d) transform(values, d, true);

    const bool has_spectra = !request_.results.empty() && !problem_.formula.ends_in_space;
    std::vector<Stack> spectra = {
        {{},
         with_extents(request_.shape, [](const Axis& x) { return x.points; }),
         0,
         problem_.is_real() ? 1 : 2}};
    for (int b = 0; has_spectra && b < std::ssize(problem_.stages.products); ++b)
      spectra[0].members.push_back(b);
    place(spectra);
    add(Stage{Stage::Role::products, lower_products(setting_, physical_roots(problem_, request_)),
              spectra[0].shape, blocks_of(values), blocks_of(spectra)});
    if (!has_spectra) return schedule_;

    for (int d = problem_.rank(); d-- > 0;) transform(spectra, d, false);
    half_ = 1 - half_;
    add(Stage{Stage::Role::stores,
              lower_stores(setting_, problem_.to_modes_factor()),
              request_.shape,
              blocks_of(spectra),
              {}});
    return schedule_;
  }

 private:
  template <class Extent>
  Shape with_extents(Shape shape, const Extent& extent) const {
    for (const Axis& axis : problem_.axes) shape[shape.rank() + axis.position] = extent(axis);
    return shape;
  }

  std::vector<Stack> stacks_of_values() const {
    std::vector<Stack> stacks;
    for (const auto& [members, batch] : batches_of_values(problem_, request_))
      stacks.push_back(
          {members, with_extents(batch, [](const Axis& axis) { return axis.kept(); })});
    return stacks;
  }

  /// In the order of their numbers.
  static std::vector<Block> blocks_of(const std::vector<Stack>& stacks) {
    std::map<int, Block> numbered;
    for (const Stack& stack : stacks) {
      for (Index i = 0; const int member : stack.members) numbered[member] = stack.block(i++);
    }
    std::vector<Block> blocks;
    blocks.reserve(numbered.size());
    for (const auto& [member, block] : numbered) blocks.push_back(block);
    return blocks;
  }

  /// In the other half.
  void place(std::vector<Stack>& stacks) {
    constexpr Index kAlignedReals = 64;
    half_ = 1 - half_;
    Index end = 0;
    for (Stack& stack : stacks) {
      stack.start = end;
      end = round_up(
          checked_sum(end, checked_product(stack.member_reals(), std::ssize(stack.members))),
          kAlignedReals);
    }
    schedule_.half_reals = std::max(schedule_.half_reals, end);
  }

  void transform(std::vector<Stack>& stacks, int d, bool is_inverse) {
    const Axis& axis = problem_.axes[d];
    const std::vector<Stack> before = stacks;
    const int own = request_.shape.rank() + axis.position;
    for (Stack& stack : stacks) {
      stack.shape[own] = is_inverse ? axis.points : axis.kept();
      stack.parts = is_inverse && axis.is_halved ? 1 : 2;
    }
    place(stacks);
    for (std::size_t i = 0; i < stacks.size(); ++i) {
      const Shape& shape = stacks[i].shape;
      const Index lines = std::ssize(stacks[i].members) * shape.elements() / shape[own];
      if (lines > 0)
        add(Pass{d, is_inverse, lines, dense_strides(shape)[own], before[i].start,
                 stacks[i].start});
    }
  }

  void add(std::variant<Stage, Pass> work) {
    schedule_.launches.push_back({std::move(work), half_});
  }

  const Problem& problem_;
  const Request& request_;
  Setting setting_;
  Schedule schedule_;
  int half_ = 0;
};

}  // namespace

std::vector<Values> batches_of_values(const Problem& problem, const Request& request) {
  std::vector<Values> all;
  for (int a = 0; a < std::ssize(problem.stages.values); ++a) {
    Shape batch = request.shape;
    for (int axis = 0; axis < batch.rank(); ++axis) {
      const int position = axis - batch.rank();
      batch[axis] = 1;
      for (std::size_t i = 0; i < request.inputs.size() && problem.axis_at(position) < 0; ++i) {
        if (problem.stages.sources[a][i])
          batch[axis] = std::max(batch[axis], extent_at(shape_of(request.inputs[i]), position));
      }
    }
    auto same = std::ranges::find(all, batch, &Values::batch);
    if (same == all.end()) same = all.insert(same, {{}, batch});
    same->members.push_back(a);
  }
  return all;
}

Schedule make_schedule(const Problem& problem, const Request& request) {
  return Scheduler(problem, request).run();
}

fft::LineProblem line_problem(const Problem& problem, const Pass& pass) {
  return {problem.axes[pass.axis].points, problem.is_double, /*is_side_by_side=*/pass.inner >= 4};
}

}  // namespace twiddle::spectral::term
