#include "gpu/cuda/architecture.h"

#include <algorithm>

#include "core/integer.h"

namespace twiddle::gpu::cuda {
namespace {

struct Multiprocessor {
  int first_architecture;
  Index group_kib;  ///< The shared memory that one group may have.
  Index kib;
  Index warps;
  Index groups;
};

constexpr std::array<Multiprocessor, 12> kMultiprocessors = {{{0, 48, 64, 64, 32},
                                                              {61, 48, 96, 64, 32},
                                                              {70, 96, 96, 64, 32},
                                                              {75, 64, 64, 32, 16},
                                                              {80, 163, 164, 64, 32},
                                                              {86, 99, 100, 48, 16},
                                                              {87, 163, 164, 48, 16},
                                                              {88, 99, 100, 48, 16},
                                                              {89, 99, 100, 48, 24},
                                                              {90, 227, 228, 64, 32},
                                                              {110, 227, 228, 48, 24},
                                                              {120, 99, 100, 48, 24}}};

const Multiprocessor& multiprocessor_of(int architecture) {
  return *(std::ranges::upper_bound(kMultiprocessors, std::max(architecture, 0), {},
                                    &Multiprocessor::first_architecture) -
           1);
}

}  // namespace

Limits usual_limits(int architecture) {
  Limits limits = kH100Limits;
  limits.shared_bytes = multiprocessor_of(architecture).group_kib << 10;
  limits.has_tensor_cores = architecture >= 80;  // Older ones lack bfloat16 and cp.async.
  return limits;
}

Occupancy occupancy(const Kernel& kernel, int registers, Index static_shared_bytes,
                    int architecture) {
  const Multiprocessor& most = multiprocessor_of(architecture);
  const Index warps = ceil_div(kernel.group_threads, 32);
  // Each quarter of a multiprocessor has 512 registers for each lane, which go in eights.
  const Index by_registers = 4 * (512 / round_up(std::max(registers, 1), 8)) / warps;
  const Index reserved = architecture >= 80 ? 1024 : 0;
  const Index bytes = round_up(kernel.shared_bytes() + static_shared_bytes + reserved, 128);
  const Index groups = std::min({most.groups, most.warps / warps, by_registers,
                                 (most.kib << 10) / std::max<Index>(bytes, 1)});
  return {groups, groups * warps, most.warps};
}

}  // namespace twiddle::gpu::cuda
