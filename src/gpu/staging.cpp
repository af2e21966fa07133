#include "gpu/staging.h"

#include "core/check.h"
#include "core/layout.h"
#include "core/scratch.h"

namespace twiddle::gpu {

Staging::Staging(Device device, const RunOptions& options)
    : device_(device), runtime_(runtime_for(device)), options_(options) {}

UntypedView Staging::stand_in(const UntypedView& view) {
  std::byte* const memory = temporary(checked_product(view.layout.size(), view.element_bytes));
  return dense_like(view, memory, device_);
}

UntypedView Staging::input(const UntypedView& view) {
  if (!view.device.is_cpu()) return view;
  UntypedView copy = stand_in(view);
  copy_untyped(view, copy, options_.stream);
  return copy;
}

UntypedView Staging::output(const UntypedView& view) {
  return view.device.is_cpu() ? copies_back_.emplace_back(stand_in(view), view).first : view;
}

UntypedView Staging::updated(const UntypedView& view) {
  return view.device.is_cpu() ? copies_back_.emplace_back(input(view), view).first : view;
}

std::byte* Staging::scratch(Index bytes) {
  if (options_.workspace == nullptr) return bytes > 0 ? temporary(bytes) : nullptr;
  require_workspace(*options_.workspace, bytes, device_);
  return options_.workspace->data();
}

std::byte* Staging::temporary(Index bytes) {
  return temporaries_.emplace_back(runtime_.allocate_temporary(bytes, options_.stream)).get();
}

void Staging::finish() {
  for (const auto& [from, to] : copies_back_) copy_untyped(from, to, options_.stream);
}

Buffer upload_reals(const std::vector<double>& values, Device device, bool is_double) {
  return is_double ? upload_table(values, device)
                   : upload_table(std::vector<float>(values.begin(), values.end()), device);
}

void require_precision(bool is_double, Device device) {
  if (!is_double || runtime_for(device).limits().has_double) return;
  fail(ErrorKind::unsupported_type, "{} has no float64; expected float32 or complex64",
       to_string(device));
}

}  // namespace twiddle::gpu
