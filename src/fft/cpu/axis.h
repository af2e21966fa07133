// The transforms along one axis of an array. A plan on the CPU is a list of these.
#pragma once

#include <memory>
#include <string>

#include "core/batch.h"
#include "fft/backend.h"

namespace twiddle::fft {

/// One signal's elements. `step` counts scalars, and a complex element starts with its real part.
template <class T>
struct Line {
  T* data;
  Index step;

  T& operator[](Index j) const { return data[j * step]; }
};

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

  /// The signal that starts at element `offset`.
  template <class T>
  Line<T> line(const UntypedView& view, Index offset) const {
    const Index scalars = view.element_bytes == sizeof(T) ? 1 : 2;
    return {reinterpret_cast<T*>(view.data) + offset * scalars,
            view.layout.strides()[axis] * scalars};
  }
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

/// Picks the method.
template <class T>
std::unique_ptr<AxisTransform> make_fourier_axis(const AxisProblem& problem);

/// One signal in each SIMD lane.
template <class T>
std::unique_ptr<AxisTransform> make_lanes_axis(const AxisProblem& problem);

/// One signal at a time, spread over the lanes. A real one has an even length.
template <class T>
std::unique_ptr<AxisTransform> make_serial_axis(const AxisProblem& problem);

/// The cosine or sine transform of type 1 that `whole` describes.
template <class T>
std::unique_ptr<AxisTransform> make_mirrored_axis(const AxisProblem& problem, const Problem& whole);

}  // namespace twiddle::fft
