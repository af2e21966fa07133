#include "core/check.h"
#include "core/layout.h"
#include "fft/plan_state.h"
#include "twiddle/fft.h"

namespace twiddle::fft {
namespace {

int only_axis(const Shape& shape, const std::vector<int>& axes) {
  require(axes.size() == 1, "axes has {} entries; expected one", axes.size());
  require(shape.rank() > 0, "shape is (); expected at least one axis");
  require_in_range("the axis", axes[0], -shape.rank(), shape.rank() - 1);
  return axes[0] < 0 ? axes[0] + shape.rank() : axes[0];
}

bool is_same_view(const UntypedView& a, const UntypedView& b) {
  for (int axis = 0; axis < a.layout.rank(); ++axis) {
    if (a.layout.shape()[axis] > 1 && a.layout.strides()[axis] != b.layout.strides()[axis])
      return false;
  }
  return a.data == b.data && a.element_bytes == b.element_bytes;
}

}  // namespace

detail::PlanState::PlanState(const Shape& shape, const std::vector<int>& axes, bool is_real,
                             bool is_double, const DevicePreference& device)
    : problem{.shape = shape,
              .axis = only_axis(shape, axes),
              .is_real = is_real,
              .is_double = is_double},
      spectrum_shape(shape) {
  checked_product(shape.elements(), sizeof(std::complex<double>));
  require_in_range("the transform's length", problem.length(), 1, Index{1} << 40);
  spectrum_shape[problem.axis] = problem.bins();
  placement = place(device, [&](Device candidate) {
    backend = candidate.is_cpu() ? make_cpu_backend(problem) : make_gpu_backend(problem, candidate);
  });
}

void detail::PlanState::require_input(Direction direction, const Layout& in) const {
  const Shape& expected = direction == Direction::forward ? problem.shape : spectrum_shape;
  if (in.shape() != expected) {
    reject("the input has shape {}; expected {}", to_string(in.shape()), to_string(expected));
  }
}

void detail::PlanState::run(Direction direction, const UntypedView& in, const UntypedView& out,
                            const RunOptions& options) const {
  require_input(direction, in.layout);
  require_output_layout("the output", out.layout,
                        direction == Direction::forward ? spectrum_shape : problem.shape);
  require_reachable("the input", in.device, placement.device);
  require_reachable("the output", out.device, placement.device);
  require(!may_overlap(in, out) || is_same_view(in, out),
          "the output overlaps the input; expected its own memory, or the same complex view");
  if (out.layout.size() > 0) backend->run(direction, in, out, options);
}

template <class T>
Plan<T>::Plan(const Shape& shape, const std::vector<int>& axes, const DevicePreference& device)
    : state_(std::make_shared<detail::PlanState>(shape, axes, std::is_floating_point_v<T>,
                                                 std::is_same_v<Bin, std::complex<double>>,
                                                 device)) {}

template <class T>
auto Plan<T>::forward(const View<const T>& signal, const RunOptions& options) const -> Array<Bin> {
  state_->require_input(Direction::forward, signal);
  Array<Bin> spectrum(spectrum_shape(), signal.device());
  forward(signal, spectrum, options);
  return spectrum;
}

template <class T>
Array<T> Plan<T>::inverse(const View<const Bin>& spectrum, const RunOptions& options) const {
  state_->require_input(Direction::inverse, spectrum);
  Array<T> signal(shape(), spectrum.device());
  inverse(spectrum, signal, options);
  return signal;
}

template <class T>
void Plan<T>::forward(const View<const T>& signal, const View<Bin>& spectrum,
                      const RunOptions& options) const {
  state_->run(Direction::forward, signal, spectrum, options);
}

template <class T>
void Plan<T>::inverse(const View<const Bin>& spectrum, const View<T>& signal,
                      const RunOptions& options) const {
  state_->run(Direction::inverse, spectrum, signal, options);
}

template <class T>
const Shape& Plan<T>::shape() const {
  return state_->problem.shape;
}
template <class T>
const Shape& Plan<T>::spectrum_shape() const {
  return state_->spectrum_shape;
}
template <class T>
Index Plan<T>::workspace_bytes(int threads) const {
  return state_->backend->workspace_bytes(threads);
}
template <class T>
Device Plan<T>::device() const {
  return state_->placement.device;
}
template <class T>
const std::string& Plan<T>::placement() const {
  return state_->placement.reason;
}
template <class T>
std::string Plan<T>::schedule() const {
  return state_->backend->schedule();
}

template class Plan<float>;
template class Plan<double>;
template class Plan<std::complex<float>>;
template class Plan<std::complex<double>>;

}  // namespace twiddle::fft
