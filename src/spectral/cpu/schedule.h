// How the CPU lays out a bracket: plain data from a pure function.
#pragma once

#include <string>

#include "spectral/backend.h"

namespace twiddle::spectral {

/// A stack is what goes through the kernels at once: a z plane for each SIMD lane, or else one
/// plane whose rows, and then columns, fill the lanes.
struct Schedule {
  Index lanes;
  bool has_lanes_along_z;
  /// The slots in one row of a stack, once it is transformed along x.
  Index columns;
  /// The most of them that one rank takes.
  Index own_columns;
  /// The slots in one rank's part of the gradients of one stack of phi.
  Index gradient_slots;
  /// A chunk is the part of phi whose gradients are held at once: this many planes of this many
  /// fields.
  Index chunk_planes;
  Index chunk_fields;
  /// The stacks that share one exchange between ranks.
  Index stacks_per_round;
  /// Whether stacks are small enough for each thread to have its own.
  bool has_private_stacks;

  Index stack_planes() const { return has_lanes_along_z ? lanes : 1; }
};

/// `lanes` is the width of a SIMD register, in real numbers.
Schedule make_schedule(const Problem& problem, Index lanes, int ranks);

std::string to_string(const Schedule& schedule);

}  // namespace twiddle::spectral
