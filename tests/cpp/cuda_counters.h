#pragma once

#include <vector>

#include <dlfcn.h>

#include "../fake_cuda/counters.h"
#include "core/environment.h"
#include "core/function_ref.h"
#include "twiddle/array.h"

namespace twiddle::test {

inline constexpr Device kCuda = Device::cuda();

template <class T>
T& of_fake_driver(const char* function) {
  void* const library = ::dlopen(environment("TWIDDLE_CUDA_LIBRARY").value().c_str(), RTLD_NOW);
  return *reinterpret_cast<T* (*)()>(::dlsym(library, function))();
}

inline FakeCudaCounters& counters() {
  return of_fake_driver<FakeCudaCounters>("fake_cuda_counters");
}

template <class T>
Array<T> filled(const Shape& shape, float value = 1, Device device = kCuda) {
  return to_device(View<const T>(std::vector(shape.elements(), T(value)).data(), shape), device);
}

/// The launches of some work.
struct Traced {
  explicit Traced(FunctionRef<void()> work, Device device = kCuda) {
    synchronize(device);
    counters().traces = 1;
    work();
    synchronize(device);
    counters().traces = 0;
    launches.swap(of_fake_driver<std::vector<FakeCudaLaunch>>("fake_cuda_launches"));
  }

  double total(std::int64_t FakeCudaLaunch::* count) const {
    double sum = 0;
    for (const FakeCudaLaunch& launch : launches) sum += static_cast<double>(launch.*count);
    return sum;
  }
  double traffic_over(Index bytes) const {
    return total(&FakeCudaLaunch::global_bytes) / static_cast<double>(bytes);
  }
  double conflict_share() const {
    return total(&FakeCudaLaunch::bank_conflicts) / total(&FakeCudaLaunch::shared_accesses);
  }

  std::vector<FakeCudaLaunch> launches;
};

/// The share of the bytes in the sectors that `work` touches which it asked for.
inline double sector_efficiency(FunctionRef<void()> work) {
  const Traced traced(work);
  return traced.total(&FakeCudaLaunch::requested_bytes) /
         traced.total(&FakeCudaLaunch::sector_bytes);
}

}  // namespace twiddle::test
