// The loads and stores of the passes along x.
#pragma once

#include "spectral/gpu/chunk.h"

namespace twiddle::spectral {

/// A kept row of one plane.
struct Row {
  gpu::Int item;
  gpu::Int row;
  gpu::Int plane;
};

/// A caller's array of modes. Making one declares it, with its walk and its strides.
class ModeArray {
 public:
  ModeArray(const std::string& name, gpu::Space space)
      : memory(name, space),
        items_(name + "_"),
        strides_{gpu::scalar(name + "_y"), gpu::scalar(name + "_x"), gpu::scalar(name + "_z")} {}

  /// In reals.
  gpu::Int at(gpu::Int item, gpu::Int y, gpu::Int x, gpu::Int plane) const {
    return 2 * (items_.offset(0, item) + y * strides_[0] + plane * strides_[2] + x * strides_[1]);
  }

  gpu::Floats memory;

 private:
  ItemWalk items_;
  std::array<gpu::Int, 3> strides_;
};

/// Both of a mode's derivatives, ready for a forward transform to take them back.
class RowSource {
 public:
  explicit RowSource(const Chunk& chunk) : chunk_(chunk) {}

  fft::Point mode(const Row& row, gpu::Int x) const;
  fft::Point derivative(const fft::Point& mode, gpu::Int part, const Row& row, gpu::Int x) const;

 private:
  Chunk chunk_;
  ModeArray modes_{"g", gpu::Space::input};
  gpu::Float factor_ = gpu::real_scalar("factor");
};

/// Point x of a row of the product, after the pass along y.
fft::Point load_product(const Chunk& chunk, const Row& row, gpu::Int x);

class RowTarget {
 public:
  explicit RowTarget(const Chunk& chunk) : chunk_(chunk) {}

  /// It also clears the dropped modes.
  void store(const Row& row, gpu::Int x, const fft::Point& bin) const;

 private:
  Chunk chunk_;
  ModeArray modes_{"result", gpu::Space::output};
  gpu::Bool accumulates_ = gpu::flag("accumulates");
};

}  // namespace twiddle::spectral
