// The private extension `twiddle._core`. python/twiddle holds the API, and `_core.pyi` the types.
#pragma once

#include <nanobind/nanobind.h>

namespace twiddle::python {

namespace nb = nanobind;

using Unlocked = nb::call_guard<nb::gil_scoped_release>;

void bind_arrays(nb::module_& module);
void bind_audio(nb::module_& module);
void bind_cost_models(nb::module_& module);
void bind_fft(nb::module_& module);
void bind_gpu(nb::module_& module);
void bind_learned(nb::module_& module);
void bind_measure(nb::module_& module);
void bind_moe(nb::module_& module);
void bind_signal(nb::module_& module);
void bind_spectral(nb::module_& module);

}  // namespace twiddle::python
