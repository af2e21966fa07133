// What takes the place of the FFT between a kernel's load and its store. `learned` implements it.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "audio/frames/cpu/stand_in.h"
#include "fft/gpu/group_transform.h"

namespace twiddle::audio {

/// From `n_fft` real samples, a power of two, to the first `bins` complex bins.
class StandIn {
 public:
  struct GpuTables {
    std::vector<std::int32_t> indices;
    std::vector<float> numbers;
  };
  /// Each team has `schedule.length` complex points of `tile`.
  struct Group {
    const fft::GroupSchedule& schedule;
    gpu::Ints indices;
    gpu::Floats numbers;
    gpu::Floats tile;
  };

  virtual ~StandIn() = default;

  virtual Index n_fft() const = 0;
  virtual Index bins() const = 0;
  virtual Index flops() const = 0;
  /// For people to read.
  virtual std::string description() const = 0;

  virtual std::unique_ptr<CpuStandIn> for_cpu() const = 0;

  /// Of its linear part, for `lanes` frames side by side: from a slot for each bin to a pack for
  /// each sample.
  virtual void adjoint(const float* bins, Index lanes, float* samples) const = 0;

  virtual GpuTables gpu_tables() const = 0;
  /// With the contract of `fft::GroupTransform::run`. Only real parts are loaded.
  virtual void record(const Group& group, fft::GroupTransform::Load load,
                      fft::GroupTransform::Store store) const = 0;
};

}  // namespace twiddle::audio
