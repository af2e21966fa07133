// A schedule with its twiddles and addresses worked out. The same for every instruction set.
#pragma once

#include <memory>
#include <vector>

#include "fft/cpu/schedule.h"
#include "fft/roots.h"

namespace twiddle::fft {

template <class T>
struct RaderTables;

template <class T>
struct StageTables : Stage {
  /// `radix - 1` factors for each butterfly of a block from `inner` on.
  std::vector<Root<T>> twiddles;
  /// The powers of exp(-2 pi i / radix), for a small prime with no unrolled butterfly.
  std::vector<Root<T>> roots;
  /// For a larger one.
  std::shared_ptr<const RaderTables<T>> rader;
};

/// For a complex transform.
template <class T>
struct Tables {
  explicit Tables(Index length);

  Index bytes() const;

  Schedule schedule;
  std::vector<StageTables<T>> stages;
  std::vector<Index> input_slot;
  std::vector<Index> point_in_slot;  ///< For a first stage that is fused with the load.
  std::vector<Index> output_slot;
  /// The slots that a tile needs: the length, and room for a prime's butterfly to work in.
  Index slots;
};

/// Rader's method for a prime p. With the points and bins from 1 on in the order of a generator's
/// powers, the transform is a cyclic convolution of length p - 1. If that length has large factors
/// itself, the convolution is padded to more than twice it.
template <class T>
struct RaderTables {
  explicit RaderTables(Index prime);

  /// Where point `powers[q]` goes in the inner tile, and where that bin comes out.
  Index point_slot(Index q) const { return inner.output_slot[q]; }
  Index bin_slot(Index q) const {
    const Index back = q == 0 ? 0 : inner.schedule.length - std::ssize(powers) + q;
    return inner.output_slot[back];
  }

  Tables<T> inner;
  /// The generator's powers.
  std::vector<Index> powers;
  /// The spectrum that the points' is multiplied by, in the order of the `input_slot`s. The first
  /// transform is transposed, so that nothing moves between the two.
  std::vector<Root<T>> response;
};

/// Whether a prime is large enough for that.
bool needs_rader(Index prime);

/// The same for real samples, in half the work. The real and imaginary parts of their spectrum add
/// up to their Hartley transform, which is a real convolution and its own inverse. That runs on
/// pairs of samples as complex points, so each bin of the product is a sum over two mirrored bins.
template <class T>
struct RealRaderTables {
  explicit RealRaderTables(Index prime);

  Index bytes() const;
  Index slots() const { return inner.slots + 1; }  ///< The last is for sample 0.

  Tables<T> inner;
  /// Where in the tile each sample goes, and each value of the transform comes out, in registers.
  std::vector<Index> sample_place;
  std::vector<Index> result_place;

  /// The slots of bins k and -k. Each becomes itself times `own`, plus the other's conjugate times
  /// `other`.
  struct Mirrored {
    std::array<Index, 2> slots;
    std::array<Root<T>, 2> own;
    std::array<Root<T>, 2> other;
  };
  std::vector<Mirrored> response;
};

/// For a transform of real samples. An even length runs as half as many complex points.
template <class T>
struct RealTables {
  explicit RealTables(Index length);

  Index bytes() const;
  Index bins() const { return length / 2 + 1; }
  bool is_paired() const { return length % 2 == 0; }

  Index length;
  Tables<T> complex;
  /// `untangling_factor` for bins 0 to length / 4, if paired.
  std::vector<Root<T>> untangling;
};

}  // namespace twiddle::fft
