#include "moe/arguments.h"

#include "core/check.h"
#include "core/layout.h"
#include "gpu/runtime.h"

namespace twiddle::moe {

void require_axes(std::string_view name, const UntypedView& view, std::string_view axes) {
  const auto rank = std::ranges::count(axes, ',') + 1;
  if (view.layout.rank() == rank) return;
  reject("{} has shape {}; expected {} {}, [{}]", name, to_string(view.layout.shape()), rank,
         rank == 1 ? "axis" : "axes", axes);
}

void require_shape(std::string_view name, const UntypedView& view, const Shape& shape,
                   std::string_view axes) {
  if (view.layout.shape() == shape) return;
  reject("{} has shape {}; expected [{}] = {}", name, to_string(view.layout.shape()), axes,
         to_string(shape));
}

void require_output(std::string_view name, const UntypedView& out, const Shape& shape,
                    std::initializer_list<Named> others) {
  require_output_layout(name, out.layout, shape);
  for (const Named& other : others) {
    require(other.view == nullptr || !may_overlap(out, *other.view),
            "{} overlaps {}; expected its own memory", name, other.name);
  }
}

void require_on(Device device, std::initializer_list<Named> arrays) {
  for (const auto& [name, view] : arrays) {
    if (view == nullptr || view->device.is_cpu() || view->device == device) continue;
    reject("{0} is on {1}, but the work is on {2}; name {1} as the device, or move the array", name,
           to_string(view->device), to_string(device));
  }
}

Device device_for(const MaybeDevice& preference, std::initializer_list<Named> arrays,
                  FunctionRef<void(Device)> check) {
  const auto* const on_gpu = std::ranges::find_if(arrays, [](const Named& array) {
    return array.view != nullptr && !array.view->device.is_cpu();
  });
  if (on_gpu == arrays.end() && !preference) return Device::cpu();
  const bool follows = on_gpu != arrays.end() && (!preference || preference->is_automatic());
  const auto accept = [&](Device device) {
    require_on(device, arrays);
    if (device.is_cpu()) return;
    gpu::runtime_for(device);
    check(device);
  };
  return place(follows ? DevicePreference(on_gpu->view->device) : *preference, accept).device;
}

}  // namespace twiddle::moe
