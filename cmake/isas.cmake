# Turns TWIDDLE_ISAS into TWIDDLE_ISA_LIST, and compiles kernel sources once for each entry.
include(CheckCXXSourceRuns)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(known_isas avx512 avx2 baseline)
  set(TWIDDLE_HIGHWAY_TARGET_avx512 HWY_AVX3)
  set(TWIDDLE_HIGHWAY_TARGET_avx2 HWY_AVX2)
  set(TWIDDLE_HIGHWAY_TARGET_baseline HWY_SSSE3)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(known_isas neon)
else()
  set(known_isas baseline)
endif()

if(TWIDDLE_ISAS MATCHES "^(native|runnable)$" AND "avx2" IN_LIST known_isas)
  # Checked at every configuration, since a build folder can outlive its machine.
  set(TWIDDLE_ISA_LIST baseline)
  foreach(isa avx2 avx512)
    string(REPLACE avx512 avx512bw feature ${isa})
    unset(runs_${isa} CACHE)
    check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"${feature}\"); }"
                          runs_${isa})
    if(runs_${isa})
      list(PREPEND TWIDDLE_ISA_LIST ${isa})
    endif()
  endforeach()
  if(TWIDDLE_ISAS STREQUAL "native")
    list(GET TWIDDLE_ISA_LIST 0 TWIDDLE_ISA_LIST)
  endif()
elseif(TWIDDLE_ISAS MATCHES "^(all|runnable|native)$")
  set(TWIDDLE_ISA_LIST ${known_isas})
else()
  set(TWIDDLE_ISA_LIST ${TWIDDLE_ISAS})
  foreach(isa IN LISTS TWIDDLE_ISA_LIST)
    if(NOT isa IN_LIST known_isas)
      message(FATAL_ERROR "TWIDDLE_ISAS has '${isa}'; expected all, runnable, native or from: ${known_isas}")
    endif()
  endforeach()
endif()
list(JOIN TWIDDLE_ISA_LIST "," TWIDDLE_ISA_NAMES)
message(STATUS "Instruction sets: ${TWIDDLE_ISA_NAMES}")

# src/simd/target.h explains how these compilations stay apart.
function(twiddle_kernel_sources target)
  foreach(isa IN LISTS TWIDDLE_ISA_LIST)
    set(objects ${target}_${isa})
    add_library(${objects} OBJECT ${ARGN})
    target_link_libraries(${objects} PRIVATE twiddle_internal hwy::hwy)
    target_compile_definitions(${objects} PRIVATE
      TWIDDLE_TARGET=${isa} HWY_COMPILE_ONLY_STATIC
      "HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
    # Unoptimised kernels are a hundred times slower, so even a parent's debug build optimises them.
    target_compile_options(${objects} PRIVATE $<$<OR:$<CONFIG:Debug>,$<CONFIG:>>:-O2>)
    twiddle_hot(${objects})
    # Without these, GCC on x86 orders a butterfly by its stores, and spills.
    target_compile_options(${objects} PRIVATE
      "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")
    # UBSan's checks of each pointer take an unrolled kernel ten minutes to compile.
    if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=[a-z,]*undefined")
      target_compile_options(${objects} PRIVATE
        -fno-sanitize=alignment,null,object-size,pointer-overflow,vptr)
    endif()
    if(TWIDDLE_HIGHWAY_TARGET_${isa})
      target_compile_definitions(${objects} PRIVATE
        "HWY_BASELINE_TARGETS=(${TWIDDLE_HIGHWAY_TARGET_${isa}}|HWY_SCALAR)")
    else()
      # Keeps Highway from asking for Arm's crypto extension, which implicit constructors lack.
      # Elsewhere the kernels need its emulated vectors, and not its single lanes.
      target_compile_definitions(${objects} PRIVATE TOOLCHAIN_MISS_SYS_AUXV_H HWY_BROKEN_EMU128=0)
    endif()
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${objects}>)
  endforeach()
endfunction()
