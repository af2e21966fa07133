#include "placement/estimate.h"

#include <algorithm>
#include <cmath>

namespace twiddle {
namespace {

std::string_view family_of(std::string_view kernel) { return kernel.substr(0, kernel.find(',')); }

/// Flops, or for a transfer, bytes.
double size_of(const CalibrationRow& row) {
  if (row.kernel == kTransfer) return row.shape.empty() ? 0 : static_cast<double>(row.shape[0]);
  return row.flops.value_or(row.gflops.value_or(0) * row.seconds * 1e9);
}

std::optional<double> joules_of(const CalibrationRow& row) {
  const std::optional<double> rate = row.kernel == kTransfer ? row.uj_per_gb : row.uj_per_gflop;
  return rate ? std::optional(*rate * size_of(row) * 1e-15) : std::nullopt;
}

bool is_same_path(const CalibrationRow& row, const CalibrationRow& wanted) {
  return family_of(row.kernel) == family_of(wanted.kernel) && row.device == wanted.device &&
         row.dtype == wanted.dtype && row.variant == wanted.variant &&
         (wanted.gpu ? row.gpu.value_or(*wanted.gpu) == *wanted.gpu
                     : row.threads == wanted.threads);
}

struct Point {
  double size;
  double cost;
};

/// A line between neighbours holds both a fixed cost and a rate.
double interpolate(std::vector<Point> points, double size, bool is_flat_below) {
  std::ranges::sort(points, {}, &Point::size);
  const auto above = std::ranges::lower_bound(points, size, {}, &Point::size);
  if (above == points.end()) return points.back().cost * size / points.back().size;
  if (above == points.begin()) return above->cost * (is_flat_below ? 1 : size / above->size);
  const Point& below = above[-1];
  return std::lerp(below.cost, above->cost, (size - below.size) / (above->size - below.size));
}

bool lie_around(const std::vector<Point>& points, double size) {
  return std::ranges::any_of(points, [=](Point point) { return point.size <= size; }) &&
         std::ranges::any_of(points, [=](Point point) { return point.size >= size; });
}

std::optional<Estimate> estimate_alone(const Calibration& calibration, const Call& call,
                                       Below below) {
  const CalibrationRow wanted = row_for(call);
  const double size = size_of(wanted);
  std::vector<const CalibrationRow*> rows;
  for (const CalibrationRow& row : calibration.rows) {
    if (is_same_path(row, wanted) && size_of(row) > 0) rows.push_back(&row);
  }
  if (rows.empty()) return std::nullopt;
  // The nearest comes first, and before it a row of this very call.
  std::ranges::sort(rows, {}, [&](const CalibrationRow* row) {
    return is_same_call(*row, wanted) ? -1
                                      : std::abs(std::log(size_of(*row) / std::max(size, 1.0)));
  });

  Estimate result;
  result.was_measured = is_same_call(*rows[0], wanted);
  std::vector<Point> times;
  std::vector<Point> energies;
  for (const CalibrationRow* row : rows) {
    times.push_back({size_of(*row), row->seconds});
    const std::optional<double> joules = joules_of(*row);
    if (joules && energies.empty()) result.scope = row->scope.value_or("");
    if (joules && row->scope.value_or("") == result.scope)
      energies.push_back({size_of(*row), *joules});
  }
  result.has_times_around = lie_around(times, size);
  result.has_energies_around = lie_around(energies, size);
  const bool is_flat = below == Below::keeps_launch && !call.device.is_cpu();
  result.seconds = result.was_measured ? rows[0]->seconds : interpolate(times, size, is_flat);
  if (result.was_measured) result.joules = joules_of(*rows[0]);
  if (!result.joules && !energies.empty()) result.joules = interpolate(energies, size, is_flat);
  if (!result.joules) result.refusal = rows[0]->refusal;
  return result;
}

}  // namespace

bool has_tensor_cores(Device device) {
  const GpuInfo* const gpu = find_gpu(device);
  return gpu != nullptr && gpu->has_tensor_cores;
}

std::string variant_of(const Work& work, Device device) {
  static const std::string isa = system_info().isa;
  if (device.is_cpu()) return isa;
  if (device.kind == DeviceKind::webgpu) return "plain webgpu";
  return work.may_use_tensor_cores && has_tensor_cores(device) ? "tensor cores" : "plain cuda";
}

const GpuInfo* find_gpu(Device device) {
  const auto find_in = [&](const GpuSupport& support) {
    return device.index < std::ssize(support.devices) ? &support.devices[device.index] : nullptr;
  };
  if (device.kind == DeviceKind::cuda) {
    static const GpuSupport cuda = gpu_support(DeviceKind::cuda);
    return find_in(cuda);
  }
  if (device.kind == DeviceKind::webgpu) {
    static const GpuSupport webgpu = gpu_support(DeviceKind::webgpu);
    return find_in(webgpu);
  }
  return nullptr;
}

CalibrationRow row_for(const Call& call) {
  CalibrationRow row;
  row.machine = this_machine();
  row.device = to_string(call.device);
  row.kernel = call.work.kernel;
  row.variant = variant_of(call.work, call.device);
  row.shape.assign(call.work.shape.begin(), call.work.shape.end());
  row.dtype = call.work.dtype;
  if (call.device.is_cpu()) row.threads = call.threads;
  if (call.work.flops > 0) row.flops = call.work.flops;
  if (const GpuInfo* gpu = find_gpu(call.device)) row.gpu = gpu->name;
  return row;
}

bool is_same_call(const CalibrationRow& row, const CalibrationRow& wanted) {
  return is_same_path(row, wanted) && row.kernel == wanted.kernel && row.shape == wanted.shape;
}

bool are_comparable(std::string_view scope, std::string_view other) {
  const auto on_host = [](std::string_view all) {
    for (const std::string_view end : {"gpu", "+"}) {
      if (all.ends_with(end)) all.remove_suffix(end.size());
    }
    return all;
  };
  return on_host(scope) == on_host(other);
}

std::optional<Estimate> estimate(const Calibration& calibration, const Call& call, Below below) {
  std::optional<Estimate> total = estimate_alone(calibration, call, below);
  if (!total || call.data == call.device) return total;
  const std::optional<Estimate> transfer = estimate_alone(
      calibration, {transfer_work(call.work.bytes), call.device, call.device}, below);
  if (!transfer) return std::nullopt;
  total->seconds += transfer->seconds;
  if (total->joules && transfer->joules && transfer->scope == total->scope) {
    *total->joules += *transfer->joules;
  } else if (total->joules) {
    total->joules.reset();
    total->refusal = transfer->refusal;
  }
  return total;
}

}  // namespace twiddle
