#include "audio/frames/gpu/stand_in_group.h"

#include <bit>

#include "core/check.h"

namespace twiddle::audio {

fft::GroupSchedule schedule_stand_in(const StandIn& stand_in, const gpu::Limits& limits) {
  constexpr Index kGroupThreads = 256;
  const Index n_fft = stand_in.n_fft();
  const Index fitting = limits.shared_bytes / (2 * n_fft * Index{sizeof(float)});
  require(fitting > 0, "n_fft is {}; expected a frame that fits {} bytes of shared memory", n_fft,
          limits.shared_bytes);
  const Index threads = std::clamp(n_fft / 8, std::min<Index>(n_fft / 2, 16), kGroupThreads);
  return {.length = n_fft,
          .radices = std::vector(std::countr_zero(static_cast<unsigned>(n_fft)), 2),
          .team_threads = static_cast<int>(threads),
          .teams = static_cast<int>(std::min(kGroupThreads / threads, fitting))};
}

StandIn::Group declare_group(const fft::GroupSchedule& schedule, const gpu::Floats& tile) {
  return {schedule, gpu::Ints("indices", gpu::Space::table), gpu::table("numbers"), tile};
}

std::array<Buffer, 2> upload_tables(const StandIn& stand_in, Device device) {
  const StandIn::GpuTables tables = stand_in.gpu_tables();
  return {gpu::upload_table(tables.indices, device), gpu::upload_table(tables.numbers, device)};
}

}  // namespace twiddle::audio
