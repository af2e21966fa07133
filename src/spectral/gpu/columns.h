// The passes along y. Two neighbouring columns of a real field are one complex column's parts.
#pragma once

#include "fft/gpu/chirp.h"
#include "spectral/gpu/chunk.h"

namespace twiddle::spectral {

/// A complex column of one plane.
struct Column {
  gpu::Int item;
  gpu::Int column;
  gpu::Int plane;
};

/// Mode y of one part of a column, ready for a forward transform to take it back.
fft::Point load_mode(const Chunk& chunk, const Column& column, gpu::Int part, gpu::Int y);

/// Takes both of a column's parts to real space, multiplies each by the other gradient of field
/// number `field`, and leaves the spectrum of their difference as part 0 if `is_real`.
void bracket_column(const Chunk& chunk, const fft::GroupTransform& group, const fft::Chirp& chirp,
                    const Column& column, const gpu::Floats& field_gradients, gpu::Int field,
                    gpu::Bool is_real);

/// The compiler keeps a table's entries from one transform to the next, and reads an input anew.
/// Beside the butterflies of 11 and 13, or of 7 in double, there is no room to keep them.
gpu::Floats declare_reused_twiddles(const std::string& name, Index length, bool is_double);

}  // namespace twiddle::spectral
