// The private extension `twiddle._core`. python/twiddle holds the API, and `_core.pyi` the types.
#pragma once

#include <vector>

#include <nanobind/nanobind.h>

#include "twiddle/device.h"
#include "twiddle/shape.h"

namespace twiddle::python {

namespace nb = nanobind;

using Unlocked = nb::call_guard<nb::gil_scoped_release>;

template <class Work>
auto unlocked(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

inline std::vector<Index> list_of(const Shape& shape) { return {shape.begin(), shape.end()}; }

/// As a long call's progress, it lets Ctrl-C through.
inline void allow_interrupt(Index /*done*/, Index /*total*/) {
  const nb::gil_scoped_acquire locked;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

inline DevicePreference preference_of(std::string_view device, int threads) {
  return DevicePreference(device).for_threads(threads);
}

void bind_arrays(nb::module_& module);
void bind_audio(nb::module_& module);
void bind_cost_models(nb::module_& module);
void bind_energy(nb::module_& module);
void bind_fft(nb::module_& module);
void bind_gpu(nb::module_& module);
void bind_learned(nb::module_& module);
void bind_measure(nb::module_& module);
void bind_moe(nb::module_& module);
void bind_signal(nb::module_& module);
void bind_spectral(nb::module_& module);

}  // namespace twiddle::python
