#include <algorithm>

#include <gtest/gtest.h>

#include "core/environment.h"
#include "simd/isa.h"

/// Exits with 77, which CTest reads as a skip, if this CPU lacks the ISA that TWIDDLE_ISA names.
int main(int argc, char** argv) {
  namespace simd = twiddle::simd;
  if (const auto forced = twiddle::environment("TWIDDLE_ISA")) {
    const auto available = simd::available_isas();
    if (std::ranges::find(available, *forced, simd::name_of) == available.end()) return 77;
  }
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
