#include "spectral.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/string_view.h>

#include "measure/case.h"

namespace twiddle::python {

void bind_spectral(nb::module_& module) {
  using spectral::Problem;
  using spectral::detail::BracketState;

  nb::class_<Problem>(module, "BracketProblem")
      .def("__init__", [](Problem* self, const std::vector<Index>& shape, bool is_double,
                          std::array<double, 2> lengths, bool dealias, bool real,
                          std::optional<Index> z_chunk) {
        const Problem problem{Shape(shape), is_double, {lengths, dealias, real, z_chunk}};
        spectral::validate(problem);
        new (self) Problem(problem);
      });

  module.def("bracket_shapes",
             [](const std::vector<Index>& sides, const std::vector<Index>& planes) {
               std::vector<std::vector<Index>> shapes;
               std::ranges::transform(measure::bracket_shapes(sides, planes),
                                      std::back_inserter(shapes), list_of);
               return shapes;
             });
  module.def("check_device", [](std::string_view device) { DevicePreference{device}; });

  nb::class_<BracketState> plan(module, "BracketPlan");
  plan.def(
      "__init__",
      [](BracketState* self, const Problem& problem, std::string_view device, int threads) {
        new (self) BracketState(problem, preference_of(device, threads));
      },
      Unlocked());
  bind_bracket_calls(plan, std::identity());
}

}  // namespace twiddle::python
