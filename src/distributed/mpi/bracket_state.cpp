#include "distributed/mpi/bracket_state.h"

#include <numeric>

#include "core/batch.h"
#include "core/check.h"
#include "core/layout.h"

namespace twiddle::distributed::detail {
namespace {

std::string describe(const spectral::Problem& problem, Split split) {
  const spectral::BracketOptions& options = problem.options;
  return fmt::format("Bracket({}, {}, split={}, lengths=({}, {}), dealias={}, real={}, z_chunk={})",
                     to_string(problem.shape), problem.is_double ? "complex128" : "complex64",
                     to_string(split), options.lengths[0], options.lengths[1], options.dealias,
                     options.real, options.z_chunk ? std::to_string(*options.z_chunk) : "auto");
}

std::string leading_axes(const UntypedView& phi) {
  return to_string(phi.layout.shape().leading(phi.layout.rank() - 3));
}

template <class T>
double local_sum_of_squares(const View<const std::complex<T>>& x) {
  Batch batch;
  for (int axis = 0; axis < x.rank(); ++axis) batch.add_axis(x, x, axis);
  const Batch::Axis run = batch.take_innermost_axis();
  double sum = 0;
  for (Index item = 0; item < batch.items(); ++item) {
    const std::complex<T>* const first = x.data() + batch.offsets(item).in;
    for (Index i = 0; i < run.extent; ++i) {
      const std::complex<double> value = first[i * run.in_stride];
      sum += value.real() * value.real() + value.imag() * value.imag();
    }
  }
  return sum;
}

}  // namespace

BracketState::BracketState(Communicator communicator, const spectral::Problem& problem, Split asked,
                           const DevicePreference& device)
    : team_(communicator) {
  team_.agree([&] {
    spectral::validate(problem);
    Shape whole = problem.shape;
    whole[problem.y_axis()] = problem.grid().y.modes;
    split_ = asked == Split::automatic ? choose_split(whole, team_.ranks()) : asked;
    const int z_axis = whole.rank() - 1;
    local_ = local_box(team_, whole, split_ == Split::z ? z_axis : problem.y_axis());
    spectral::Problem own = problem;
    own.shape[z_axis] = local_.extents[z_axis];
    plan_.emplace(own, device, split_ == Split::z ? Team::alone() : team_);
    return describe(problem, asked);
  });
  // Pencils cross in the kernels' own layout, so ranks on unlike CPUs must set one TWIDDLE_ISA.
  if (split_ == Split::pencil) team_.agree([&] { return plan_->backend->schedule(); });
}

RunOptions BracketState::start(const RunOptions& options, FunctionRef<std::string()> check) {
  RunOptions own;
  team_.agree([&] {
    own = scratch_.reserve(options.threads,
                           [&](int threads) { return plan_->backend->workspace_bytes(threads); });
    return check();
  });
  return own;
}

void BracketState::bracket(const spectral::Operands& operands, const RunOptions& options) {
  plan_->backend->bracket(operands, start(options, [&] {
                            plan_->check_bracket(operands);
                            if (!operands.phi) return std::string("rhs");
                            return fmt::format(
                                "a bracket with phi's leading axes {}, scale={} and accumulate={}",
                                leading_axes(*operands.phi), operands.update.scale,
                                operands.update.accumulate);
                          }));
}

void BracketState::field(const UntypedView& g, const UntypedView& phi, const RunOptions& options) {
  plan_->backend->field(g, phi, start(options, [&] {
                          plan_->check_field(g, phi);
                          return std::string("field");
                        }));
}

spectral::MaxGradient BracketState::max_gradient(const UntypedView& phi,
                                                 const RunOptions& options) {
  const auto [x, y] = plan_->backend->max_gradient(
      phi, start(options, [&] {
        plan_->check_phi(phi);
        return "max_gradient with phi's leading axes " + leading_axes(phi);
      }));
  const auto largest = [&](double own) {
    const std::vector<double> all = team_.gather(own);
    return std::accumulate(all.begin(), all.end(), 0.0, spectral::larger);
  };
  return {largest(x), largest(y)};
}

double BracketState::sum_of_squares(const UntypedView& x) {
  team_.agree([&] {
    require_reachable("x", x.device, Device::cpu());
    return std::string("sum_of_squares");
  });
  const std::vector<double> all = team_.gather(
      x.layout.size() == 0       ? 0
      : plan_->problem.is_double ? local_sum_of_squares(typed<const std::complex<double>>(x))
                                 : local_sum_of_squares(typed<const std::complex<float>>(x)));
  return std::accumulate(all.begin(), all.end(), 0.0);
}

}  // namespace twiddle::distributed::detail
