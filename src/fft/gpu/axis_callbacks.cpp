#include "fft/gpu/axis_callbacks.h"

#include "fft/butterfly.h"

namespace twiddle::fft {
namespace {

using gpu::Float;
using gpu::Int;

class AxisCallbacks : public Callbacks {
 public:
  AxisCallbacks(Index length, AxisEnds ends) : length(length), ends(std::move(ends)) {}

 protected:
  /// In elements.
  Int in_at(Int line, Int j) const { return ends.in.start_of(line) + j * ends.in.stride; }
  Int out_at(Int line, Int k) const { return ends.out.start_of(line) + k * ends.out.stride; }

  Index length;
  AxisEnds ends;
  const gpu::Floats& in = ends.in.memory;
  const gpu::Floats& out = ends.out.memory;
};

/// The inverse is the conjugate of the forward transform of the conjugate.
class ComplexCallbacks final : public AxisCallbacks {
 public:
  using AxisCallbacks::AxisCallbacks;

  Point load(Int line, Int j) const override {
    const Point point = load_point(in, 2 * in_at(line, j));
    return {point.re, point.im * ends.in.sign};
  }

  void store(Int line, Int k, const Point& bin) const override {
    store_point(out, 2 * out_at(line, k),
                {bin.re * ends.scale, bin.im * (ends.scale * ends.out.sign)});
  }
};

/// An even number of samples runs as half as many complex points.
class RealForwardCallbacks final : public AxisCallbacks {
 public:
  using AxisCallbacks::AxisCallbacks;

  Point load(Int line, Int j) const override {
    if (length % 2 == 1) return {in.load(in_at(line, j)), 0};
    const gpu::Variable re(Float(0));
    const gpu::Variable im(Float(0));
    const Int at = in_at(line, 2 * j);
    const auto set = [&](const Point& pair) {
      re.set(pair.re);
      im.set(pair.im);
    };
    when(
        ends.moves_pairs, [&] { set(load_point(in, at)); },
        [&] { set({in.load(at), in.load(at + ends.in.stride)}); });
    return {re.get(), im.get()};
  }

  void store(Int line, Int k, const Point& bin) const override {
    guarded(length % 2 == 1 ? std::optional(k < length / 2 + 1) : std::nullopt,
            [&] { store_point(out, 2 * out_at(line, k), scaled(bin, ends.scale)); });
  }
};

class RealInverseCallbacks final : public AxisCallbacks {
 public:
  using AxisCallbacks::AxisCallbacks;

  Point load(Int line, Int k) const override {
    const auto bin = [&](Int index) {
      const Point value = load_point(in, 2 * in_at(line, index));
      return Point{value.re, select(equal(k, 0), Float(0), value.im)};
    };
    if (length % 2 == 0) {
      const Point factor = load_point(ends.factors, 2 * k);
      return swapped(untangle(bin(k), bin(length / 2 - k), Point{-factor.re, -factor.im})[0]);
    }
    const Point value = bin(min(k, length - k));
    return {select(k < length - k, value.im, -value.im), value.re};
  }

  void store(Int line, Int j, const Point& value) const override {
    if (length % 2 == 1) return out.store(out_at(line, j), value.im * ends.scale);
    const Point pair = scaled(swapped(value), ends.scale * 2);
    const Int at = out_at(line, 2 * j);
    when(
        ends.moves_pairs, [&] { store_point(out, at, pair); },
        [&] {
          out.store(at, pair.re);
          out.store(at + ends.out.stride, pair.im);
        });
  }
};

class TrigonometricCallbacks final : public AxisCallbacks {
 public:
  using AxisCallbacks::AxisCallbacks;

  Point load(Int line, Int j) const override {
    return scaled(load_point(ends.factors, 4 * j), in.load(in_at(line, taps_.load(2 * j))));
  }

  void store(Int line, Int k, const Point& bin) const override {
    const Int index = taps_.load(2 * k + 1);
    const Float value = (bin * load_point(ends.factors, 4 * k + 2)).re * ends.scale;
    when(-1 < index, [&] { out.store(out_at(line, index), value); });
  }

 private:
  gpu::Ints taps_{"taps", gpu::Space::table};
};

AxisEnds declare_ends() {
  const AxisWalk walk;
  const Float sign = gpu::real_scalar("exponent_sign");
  return {.in = {gpu::input("source"), [=](Int line) { return walk.offset(0, line); },
                 gpu::scalar("source_stride"), sign},
          .out = {gpu::output("result"), [=](Int line) { return walk.offset(1, line); },
                  gpu::scalar("result_stride"), sign},
          .factors = gpu::table("factors"),
          .scale = gpu::real_scalar("scale"),
          .moves_pairs = gpu::flag("moves_pairs")};
}

}  // namespace

LineProblem lines_for(Kind kind, int type, Index length, bool is_double, bool is_side_by_side) {
  const bool is_paired = kind == Kind::real && length % 2 == 0;
  const Index period = 2 * (kind == Kind::cosine ? length - 1 : length + 1);
  return {is_paired   ? length / 2
          : type == 1 ? period
                      : length,
          is_double, is_side_by_side, is_paired};
}

std::unique_ptr<Callbacks> axis_callbacks(Kind kind, Index length, Direction direction,
                                          const AxisEnds& ends) {
  if (kind == Kind::complex) return std::make_unique<ComplexCallbacks>(length, ends);
  if (kind != Kind::real) return std::make_unique<TrigonometricCallbacks>(length, ends);
  if (direction == Direction::forward) return std::make_unique<RealForwardCallbacks>(length, ends);
  return std::make_unique<RealInverseCallbacks>(length, ends);
}

Use axis_use(Kind kind, Index length, Direction direction) {
  const auto named = [&](std::string_view name, Use::Access loads, Use::Access stores) {
    return Use{
        .name = fmt::format("{}_{}", name, length),
        .connect = [=] { return axis_callbacks(kind, length, direction, declare_ends()); },
        .loads = loads,
        .stores = stores,
        .untangles = kind == Kind::real && direction == Direction::forward && length % 2 == 0};
  };
  const Use::Access samples{.reals = kind == Kind::real && length % 2 == 0 ? 2 : 1};
  const Use::Access ragged{.starts_on_sectors = false};
  if (kind == Kind::complex) return named("fft", {}, {});
  if (kind != Kind::real) return named("dct", samples, samples);
  return direction == Direction::forward ? named("rfft", samples, ragged)
                                         : named("irfft", ragged, samples);
}

}  // namespace twiddle::fft
