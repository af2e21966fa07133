// A stage's code at one element, in the kernel that is being recorded.
#pragma once

#include "fft/gpu/group_transform.h"
#include "gpu/arguments.h"
#include "spectral/term/backend.h"

namespace twiddle::spectral::term {

/// They have a name for each number.
struct ArgumentNames {
  static std::string_view input(std::size_t number);
  static std::string_view result(std::size_t number);
  static std::string_view unit(std::size_t axis);
};

/// One along each axis of the request's shape.
using Indices = std::vector<gpu::Int>;

/// Of an element that is numbered in C order.
Indices indices_of(gpu::Int element, const Shape& shape);
gpu::Int offset_in(const Layout& layout, const Indices& indices);

/// An element of the caller's arrays. Its places count only the modes that are kept.
struct Site {
  Indices indices;
  Indices places;
};

/// Declares "scale", "accumulates" and the arguments of `ArgumentNames`. The request's layouts are
/// compiled in.
class Evaluator {
 public:
  Evaluator(const Problem& problem, const Request& request);

  Site kept_mode(const Indices& places) const;

  /// `carried(i)` gives value i, or after the products spectrum i.
  std::vector<fft::Point> evaluate(const Code& code, const Site& site,
                                   FunctionRef<fft::Point(int)> carried) const;

  /// A mode of a spectrum whose points lie at `offset_of(places)`. On a real grid, of a mode and
  /// its mirror image the later is read as the conjugate of the earlier.
  fft::Point load_spectrum(const gpu::Floats& memory, const Site& site,
                           FunctionRef<gpu::Int(const Indices&)> offset_of) const;

  /// Scales it, and adds it to the result or replaces that. `parts` is 1 for a real one.
  void store_result(std::size_t number, const Indices& indices, const fft::Point& value,
                    int parts = 2) const;
  /// A mode that is dropped.
  void clear_results(const Indices& indices) const;

 private:
  gpu::Int place(const Site& site, int axis) const {
    return site.places[site.places.size() + problem_.axes[axis].position];
  }
  gpu::Bool is_self_conjugate(const Site& site) const;
  fft::Point load_input(int input, const Site& site) const;
  gpu::Float wave_number(int d, const Site& site) const;

  const Problem& problem_;
  const Request& request_;

  gpu::Float scale_ = gpu::real_scalar("scale");
  gpu::Bool accumulates_ = gpu::flag("accumulates");
  std::vector<std::optional<gpu::Floats>> inputs_;
  std::vector<fft::Point> numbers_;
  std::vector<gpu::Floats> results_;
  std::vector<gpu::Float> units_;
};

/// Passes what an `Evaluator` declares.
void describe(const Problem& problem, const Request& request, gpu::Arguments& arguments);

}  // namespace twiddle::spectral::term
