// Learned and pruned butterflies: a radix-2 network that starts as the exact FFT, and compiles to
// one fused kernel. `twiddle/io.h` saves and loads models.
#pragma once

#include "twiddle/learned/compiled.h"
#include "twiddle/learned/distill.h"
#include "twiddle/learned/model.h"
#include "twiddle/learned/training.h"
