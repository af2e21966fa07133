#include "moe/arguments.h"

#include "core/check.h"
#include "core/layout.h"

namespace twiddle::moe {

void require_axes(std::string_view name, const UntypedView& view, std::string_view axes) {
  require_reachable(name, view.device, Device::cpu());
  const auto rank = std::ranges::count(axes, ',') + 1;
  if (view.layout.rank() == rank) return;
  reject("{} has shape {}; expected {} {}, [{}]", name, to_string(view.layout.shape()), rank,
         rank == 1 ? "axis" : "axes", axes);
}

void require_shape(std::string_view name, const UntypedView& view, const Shape& shape,
                   std::string_view axes) {
  require_reachable(name, view.device, Device::cpu());
  if (view.layout.shape() == shape) return;
  reject("{} has shape {}; expected [{}] = {}", name, to_string(view.layout.shape()), axes,
         to_string(shape));
}

void require_output(std::string_view name, const UntypedView& out, const Shape& shape,
                    std::initializer_list<Named> others) {
  require_reachable(name, out.device, Device::cpu());
  require_output_layout(name, out.layout, shape);
  for (const Named& other : others) {
    require(other.view == nullptr || !may_overlap(out, *other.view),
            "{} overlaps {}; expected its own memory", name, other.name);
  }
}

Placement place_experts(const DevicePreference& device) {
  return place(device, [](Device candidate) {
    if (candidate.is_cpu()) return;
    reject("device is {}; the expert kernels run only on the CPU", to_string(candidate));
  });
}

}  // namespace twiddle::moe
