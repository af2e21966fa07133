#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/unique_ptr.h>

#include "arrays.h"
#include "core/library.h"
#include "gpu/runtime.h"
#include "moe/gpu/choice.h"

namespace twiddle::python {

const Binder kGpuBinder([](nb::module_& module) {
  module.def("add_package_folder", add_package_folder);
  module.def(
      "synchronize", [](std::string_view device) { synchronize(Device::parse(device)); },
      Unlocked());
  module.def(
      "release_memory", [](std::string_view device) { release_memory(Device::parse(device)); },
      Unlocked());
  module.def("with_timed_tilings",
             [](const nb::callable& work) { moe::with_timed_tilings([&] { work(); }); });
  module.def(
      "gpu_names",
      [] {
        std::vector<std::string> names;
        for (const DeviceKind kind : {DeviceKind::cuda, DeviceKind::webgpu}) {
          for (const GpuInfo& info : gpu_support(kind).devices)
            names.push_back(to_string(info.device));
        }
        return names;
      },
      Unlocked());

  nb::class_<gpu::Event>(module, "Event")
      .def_static("record",
                  [](std::string_view device, std::uintptr_t stream) {
                    return gpu::runtime_for(Device::parse(device)).record_event(stream_of(stream));
                  })
      .def("has_passed", &gpu::Event::has_passed)
      .def("precede",
           [](const gpu::Event& self, std::uintptr_t stream) { self.precede(stream_of(stream)); });
});

}  // namespace twiddle::python
