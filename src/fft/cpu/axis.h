// The transforms along one axis of an array. A plan on the CPU is a list of these.
#pragma once

#include <memory>
#include <string>

#include "core/batch.h"
#include "fft/backend.h"

namespace twiddle::fft {

/// More tasks than threads, so that a slow core holds up little.
inline constexpr Index kTasksPerThread = 4;

/// The choice of method looks at the shape alone, so any strides give the same bits.
struct AxisProblem {
  int axis;
  Index length;
  Index signals;
  /// In a dense array, how many signals lie side by side: the product of the later extents.
  Index abreast;
  bool is_real;

  static AxisProblem of(const Shape& shape, int axis, bool is_real);
  Index bins() const { return is_real ? length / 2 + 1 : length; }
  /// The other axes.
  Batch batch(const Layout& in, const Layout& out) const;
};

struct AxisCall {
  Direction direction;
  double scale;
  const UntypedView& in;
  const UntypedView& out;  ///< May be `in` itself, if their elements are alike.
  int threads;
  std::byte* scratch;
};

class AxisTransform {
 public:
  virtual ~AxisTransform() = default;

  /// Runs on up to as many signals as were planned for.
  virtual void run(const AxisCall& call) const = 0;
  /// A multiple of the alignment.
  virtual Index scratch_bytes(int threads) const = 0;
  virtual Index table_bytes() const = 0;
  virtual std::string describe() const = 0;
};

/// Picks between the next two.
template <class T>
std::unique_ptr<AxisTransform> make_fourier_axis(const AxisProblem& problem);

/// One signal in each SIMD lane.
template <class T>
std::unique_ptr<AxisTransform> make_lanes_axis(const AxisProblem& problem);

/// One signal at a time, spread over the lanes.
template <class T>
std::unique_ptr<AxisTransform> make_serial_axis(const AxisProblem& problem);

/// The cosine or sine transform that `whole` describes.
template <class T>
std::unique_ptr<AxisTransform> make_trigonometric_axis(const AxisProblem& problem,
                                                       const Problem& whole);

}  // namespace twiddle::fft
