// A schedule with its twiddles and addresses worked out. The same for every instruction set.
#pragma once

#include <vector>

#include "fft/cpu/schedule.h"
#include "fft/roots.h"

namespace twiddle::fft {

template <class T>
struct StageTables : Stage {
  /// `radix - 1` factors for each butterfly of a block from `inner` on.
  std::vector<Root<T>> twiddles;
  /// The powers of exp(-2 pi i / radix), if the radix has no unrolled butterfly.
  std::vector<Root<T>> roots;
};

/// For a complex transform.
template <class T>
struct Tables {
  explicit Tables(Index length);

  Schedule schedule;
  std::vector<StageTables<T>> stages;
  std::vector<Index> input_slot;
  std::vector<Index> output_slot;
  /// The slots that a tile needs: the length, and room for a direct butterfly to work in.
  Index slots;
};

/// For a transform of real samples. An even length runs as half as many complex points.
template <class T>
struct RealTables {
  explicit RealTables(Index length);

  Index bins() const { return length / 2 + 1; }
  bool is_paired() const { return length % 2 == 0; }

  Index length;
  Tables<T> complex;
  /// `untangling_factor` for bins 0 to length / 4, if paired.
  std::vector<Root<T>> untangling;
};

}  // namespace twiddle::fft
