#include "arrays.h"

namespace twiddle::python {

void bind_arrays(nb::module_& module) {
  module.def("aligned_bytes", [](Index count) {
    const Array<std::uint8_t> bytes({count});
    return to_numpy<std::uint8_t>(bytes, keep(bytes.buffer()));
  });
}

}  // namespace twiddle::python
