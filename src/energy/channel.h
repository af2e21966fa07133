// Which meter each device has on this machine.
#pragma once

#include <vector>

#include "energy/source.h"

namespace twiddle::energy {

/// A device's meter, or why it has none.
struct Channel {
  Device device;
  std::unique_ptr<Source> source;
  /// Its description, until it is refused. A refusal stands for good.
  Figure status;
  /// False if it stands for GPUs that the machine shows no sign of.
  bool exists = true;

  static Channel open(Device device, Clock& clock);
  static Channel of(Device device, std::unique_ptr<Source> source);
};

/// The CPU's and each GPU's. Without NVML, the first CUDA device stands for them all.
std::vector<Channel> open_all_channels(Clock& clock);

/// `channels`, and then those of any of `devices` that it lacks.
std::vector<Channel> with_channels(std::vector<Channel> channels,
                                   const std::vector<Device>& devices, Clock& clock);

}  // namespace twiddle::energy
