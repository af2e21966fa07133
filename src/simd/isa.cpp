#include "simd/isa.h"

#include <algorithm>
#include <sstream>
#include <string>

#include <hwy/targets.h>

#include "core/check.h"
#include "core/environment.h"
#include "core/os.h"

namespace twiddle::simd {
namespace {

bool cpu_runs(Isa isa) {
  const auto supports = [](std::int64_t target) { return (hwy::SupportedTargets() & target) != 0; };
  switch (isa) {
    case Isa::avx512: return supports(HWY_AVX3);
    case Isa::avx2: return supports(HWY_AVX2);
    case Isa::neon: return HWY_ARCH_ARM != 0;
    case Isa::baseline: return HWY_ARCH_X86 == 0 || supports(HWY_SSSE3);
  }
  return false;
}

Isa choose_isa() {
  const std::vector<Isa> available = available_isas();
  if (available.empty()) {
    std::string built;
    for (const Isa isa : kIsas) built += is_built(isa) ? fmt::format(" {}", name_of(isa)) : "";
    fail(ErrorKind::unavailable, "this CPU runs none of the built instruction sets ({}); rebuild",
         built.substr(1));
  }
  const auto forced = environment("TWIDDLE_ISA");
  std::string names;
  for (const Isa isa : available) {
    if (!forced || *forced == name_of(isa)) return isa;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", name_of(isa));
  }
  reject("TWIDDLE_ISA is {}; this build on this CPU has {}", quote(forced.value_or("")), names);
}

bool cpu_runs([[maybe_unused]] Feature feature) {
#if HWY_ARCH_X86
  if (feature == Feature::avx512_vnni) return __builtin_cpu_supports("avx512vnni");
  if (feature == Feature::avx512_bf16) return __builtin_cpu_supports("avx512bf16");
  if (feature == Feature::avx_vnni) return __builtin_cpu_supports("avxvnni");
#elif HWY_ARCH_ARM_A64
  if (feature == Feature::neon_dotprod) return os::arm_features().dotprod;
  if (feature == Feature::neon_i8mm) return os::arm_features().i8mm;
  if (feature == Feature::neon_bf16) return os::arm_features().bf16;
#endif
  return false;
}

}  // namespace

bool cpu_has(Feature feature) {
  const auto listed = environment("TWIDDLE_FEATURES");
  bool is_allowed = !listed;
  std::istringstream names(listed == "none" ? "" : std::string(listed.value_or("")));
  for (std::string name; std::getline(names, name, ',');)
    is_allowed |=
        choose("a name in TWIDDLE_FEATURES", name, kFeatureNames) == static_cast<int>(feature);
  return is_allowed && cpu_runs(feature);
}

std::vector<Isa> available_isas() {
  std::vector<Isa> available;
  for (const Isa isa : kIsas) {
    if (is_built(isa) && cpu_runs(isa)) available.push_back(isa);
  }
  return available;
}

Isa active_isa() {
  return once([] { return choose_isa(); });
}

std::vector<Isa> active_and_narrower_isas() {
  std::vector<Isa> isas = available_isas();
  isas.erase(isas.begin(), std::ranges::find(isas, active_isa()));
  return isas;
}

}  // namespace twiddle::simd
