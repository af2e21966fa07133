#include "twiddle/system.h"

#include <fstream>

#include "core/text.h"
#include "simd/isa.h"
#include "twiddle/run.h"

namespace twiddle {
namespace {

std::string cpu_model() {
  std::ifstream description("/proc/cpuinfo");
  for (std::string line; std::getline(description, line);) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() > 1 && fields[0] == "model name") return std::string(fields[1]);
  }
  return TWIDDLE_PROCESSOR;
}

}  // namespace

std::string version() { return TWIDDLE_VERSION; }

SystemInfo system_info() {
  SystemInfo info;
  info.cpu = cpu_model();
  info.isa = simd::name_of(simd::active_isa());
  for (const simd::Isa isa : simd::available_isas()) {
    info.available_isas.emplace_back(simd::name_of(isa));
  }
  for (const simd::Isa isa : simd::kIsas) {
    if (simd::is_built(isa)) info.built_isas.emplace_back(simd::name_of(isa));
  }
  info.threads = get_threads();
  info.compiler = TWIDDLE_COMPILER;
  return info;
}

}  // namespace twiddle
