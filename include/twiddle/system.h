#pragma once

#include <string>
#include <vector>

#include "twiddle/device.h"

namespace twiddle {

/// The library's version, such as "0.1.0".
std::string version();

/// What this build can do on this machine.
struct SystemInfo {
  std::string cpu;                          ///< The processor's model name.
  std::string isa;                          ///< The instruction set in use.
  std::vector<std::string> available_isas;  ///< Those that TWIDDLE_ISA may name here, best first.
  std::vector<std::string> built_isas;      ///< Those compiled in, best first.
  int threads = 0;                          ///< The default thread count.
  std::string compiler;
};

SystemInfo system_info();

struct GpuInfo {
  Device device;
  std::string name;
  std::string details;
  bool is_software = false;       ///< Emulated on the CPU, as by Mesa's llvmpipe.
  bool has_tensor_cores = false;  ///< Ones that our products can use.
};

struct GpuSupport {
  std::vector<GpuInfo> devices;
  std::string missing;  ///< If there are none, why not.
};

/// Loads the back end's libraries, and lists its devices.
GpuSupport gpu_support(DeviceKind kind);

}  // namespace twiddle
