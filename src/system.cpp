#include "twiddle/system.h"

#include "core/os.h"
#include "simd/isa.h"
#include "twiddle/run.h"

namespace twiddle {

std::string version() { return TWIDDLE_VERSION; }

SystemInfo system_info() {
  SystemInfo info;
  info.cpu = os::cpu_model().value_or(TWIDDLE_PROCESSOR);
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
