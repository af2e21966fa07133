// The private extension `twiddle._mpi`, which alone links MPI. It takes `twiddle._core`'s types.
#include <nanobind/stl/string_view.h>

#include "distributed/mpi/bracket_state.h"
#include "distributed/mpi/fft_state.h"
#include "gpu/runtime.h"
#include "spectral.h"

namespace twiddle::python {
namespace {

using distributed::Split;
using distributed::detail::BracketState;
using distributed::detail::FftState;

auto lists_of(const distributed::Box& box) {
  return std::pair(list_of(box.starts), list_of(box.extents));
}

void bind_bracket(nb::module_& module) {
  nb::class_<BracketState> plan(module, "BracketPlan");
  plan.def(
          "__init__",
          [](BracketState* self, int communicator, const spectral::Problem& problem, int split,
             std::string_view device) {
            new (self) BracketState({communicator}, problem, static_cast<Split>(split), device);
          },
          Unlocked())
      .def(
          "sum_of_squares",
          [](BracketState& self, const Tensor& x, std::uintptr_t stream) {
            return self.sum_of_squares(x.view, stream_of(stream));
          },
          Unlocked())
      .def_prop_ro("local", [](const BracketState& self) { return lists_of(self.local()); })
      .def_prop_ro("split", [](const BracketState& self) { return to_string(self.split()); });
  bind_bracket_calls(plan, [](const BracketState& self) -> const auto& { return self.plan(); });
}

void bind_transform(nb::module_& module) {
  nb::class_<FftState>(module, "FftPlan")
      .def(
          "__init__",
          [](FftState* self, int communicator, const std::vector<Index>& shape, bool is_real,
             bool is_double, bool transposed) {
            new (self) FftState({communicator}, Shape(shape), is_real, is_double, transposed);
          },
          Unlocked())
      .def(
          "run",
          [](FftState& self, bool forward, const Tensor& in, const Tensor& out, int threads) {
            self.run(forward ? fft::Direction::forward : fft::Direction::inverse, in.view, out.view,
                     threads);
          },
          Unlocked())
      .def_prop_ro("local", [](const FftState& self) { return lists_of(self.local()); })
      .def_prop_ro("local_spectrum",
                   [](const FftState& self) { return lists_of(self.local_spectrum()); })
      .def_prop_ro("spectrum_shape",
                   [](const FftState& self) { return list_of(self.spectrum_shape()); });
}

}  // namespace
}  // namespace twiddle::python

NB_MODULE(_mpi, module) {
  namespace python = twiddle::python;
  const nanobind::capsule finder =
      nanobind::module_::import_("twiddle._core").attr("_runtime_finder");
  twiddle::gpu::borrow_runtimes(reinterpret_cast<twiddle::gpu::RuntimeFinder>(finder.data()));
  python::bind_bracket(module);
  python::bind_transform(module);
  module.def(
      "measure_link",
      [](int communicator) {
        const auto [latency_us, bandwidth_gb_s] =
            twiddle::distributed::measure_link({communicator});
        return std::pair(latency_us, bandwidth_gb_s);
      },
      python::Unlocked());
}
