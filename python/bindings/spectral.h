// What the serial and the distributed bracket have in common.
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "spectral/bracket_state.h"

namespace twiddle::python {

/// For a State with the methods of `BracketState`, which `local(state)` gives.
template <class State, class Local>
void bind_bracket_calls(nb::class_<State>& plan, Local local) {
  plan.def(
          "bracket",
          [](State& self, const Tensor& phi, const Tensor& g, const Tensor& out, double scale,
             bool accumulate, int threads, std::uintptr_t stream) {
            self.bracket({phi.view, g.view, out.view, {scale, accumulate}},
                         run_options(threads, stream));
          },
          Unlocked())
      .def(
          "rhs",
          [](State& self, const Tensor& g, const Tensor& out, int threads, std::uintptr_t stream) {
            self.bracket(spectral::detail::rhs_operands(g.view, out.view),
                         run_options(threads, stream));
          },
          Unlocked())
      .def(
          "field",
          [](State& self, const Tensor& g, const Tensor& out, int threads, std::uintptr_t stream) {
            self.field(g.view, out.view, run_options(threads, stream));
          },
          Unlocked())
      .def(
          "max_gradient",
          [](State& self, const Tensor& phi, int threads, std::uintptr_t stream) {
            const auto [x, y] = self.max_gradient(phi.view, run_options(threads, stream));
            return std::pair(x, y);
          },
          Unlocked())
      .def_prop_ro("array_shape", [=](State& self) { return list_of(local(self).array_shape); })
      .def_prop_ro("device", [=](State& self) { return to_string(local(self).placed.device()); })
      .def_prop_ro("placement", [=](State& self) { return local(self).placed.placement().reason; })
      .def_prop_ro("schedule",
                   [=](State& self) { return local(self).placed.backend().schedule(); });
}

}  // namespace twiddle::python
