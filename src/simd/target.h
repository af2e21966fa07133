// Marks code that is compiled for one instruction set.
//
// CMake compiles each kernel source once per instruction set, with TWIDDLE_TARGET as its name and
// with no -m flags. Only code between TWIDDLE_KERNEL_BEGIN and TWIDDLE_KERNEL_END may use the
// wider instructions, so the linker can never pick an AVX copy of a shared inline function. Such
// code goes in an inline namespace TWIDDLE_TARGET, or is a template over a type that does.
//
// In any other source the markers are empty, which lets the GPU builder share the butterflies.
#pragma once

#ifdef TWIDDLE_TARGET
#include <hwy/highway.h>
#define TWIDDLE_KERNEL_BEGIN HWY_BEFORE_NAMESPACE();
#define TWIDDLE_KERNEL_END HWY_AFTER_NAMESPACE();
#define TWIDDLE_INLINE [[gnu::always_inline]] inline
#define TWIDDLE_INLINE_LAMBDA __attribute__((always_inline))
#else
#define TWIDDLE_KERNEL_BEGIN
#define TWIDDLE_KERNEL_END
#define TWIDDLE_INLINE inline
#define TWIDDLE_INLINE_LAMBDA
#endif
