// The bracket's compiled passes, and their launches on one chunk.
#pragma once

#include "fft/gpu/lines.h"
#include "gpu/box.h"
#include "spectral/gpu/schedule.h"

namespace twiddle::spectral {

/// Some planes of some items of one array.
struct Items {
  /// Operand `operand` of `box`, whose items are planes of `array`.
  Items(const gpu::Box& box, int operand, const Layout& array);

  /// Without the axes along which they repeat.
  Items distinct() const;
  /// With strides that count those distinct items.
  Items numbered() const;

  Index count() const;
  /// Whether both are the same planes of the same items.
  bool operator==(const Items& other) const;
  /// Passes what a `ModeArray` declares. `prefix` is its name and an underscore.
  void describe(gpu::Arguments& arguments, std::string_view prefix) const;
  std::span<const gpu::Box::Axis> axes() const { return {all_axes.data(), rank}; }

  gpu::Binding memory;
  std::array<Index, 3> strides;  ///< Along y, x and z.
  std::array<gpu::Box::Axis, 3> all_axes;
  std::size_t rank = 0;
};

class Passes {
 public:
  /// One chunk's scratch, and its stream.
  struct Context {
    Index planes;
    gpu::Binding half_way;
    gpu::Binding field_gradients;
    gpu::Binding gradients;  ///< Of g, unless the columns are fused.
    std::byte* line_scratch;
    Stream stream;
  };

  virtual ~Passes() = default;

  /// Leaves `factor` times the gradients of each item of `phi` in `field_gradients`.
  virtual void differentiate(const Context& context, const Items& phi, double factor) const = 0;

  /// Item by item, the bracket of g with the field whose number `fields` gives.
  virtual void bracket(const Context& context, const Items& fields, const Items& g,
                       const Items& out, bool accumulates) const = 0;

  virtual Index line_scratch_bytes() const = 0;
  virtual std::string describe() const = 0;
};

std::unique_ptr<Passes> make_passes(const BracketGrid& grid, const GpuSchedule& schedule,
                                    Device device);

}  // namespace twiddle::spectral
