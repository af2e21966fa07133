#include "fft/gpu/group_transform.h"

#include <algorithm>

#include "fft/butterfly.h"
#include "fft/gpu/spacing.h"

namespace twiddle::fft {
namespace {

using gpu::Float;
using gpu::Int;

void transform_in_registers(std::vector<Point>& points) {
  unroll<kGpuRadices.size()>([&](auto i) {
    constexpr int kRadix = kGpuRadices[i];
    if (points.size() != kRadix) return;
    Points<Float, kRadix> fixed;
    std::ranges::copy(points, fixed.begin());
    std::ranges::copy(dft<kRadix, Float>(fixed), points.begin());
  });
}

}  // namespace

Point load_point(const gpu::Floats& memory, Int index) {
  const auto [re, im] = memory.load_pair(index);
  return {re, im};
}

void store_point(const gpu::Floats& memory, Int index, const Point& value) {
  memory.store_pair(index, value.re, value.im);
}

Point zero_unless(gpu::Bool condition, const Point& value) {
  return {select(condition, value.re, 0), select(condition, value.im, 0)};
}

void for_each_round(Int thread, Index threads, Index count,
                    FunctionRef<void(Int, std::optional<gpu::Bool>)> body) {
  for (Index first = 0; first < count; first += threads) {
    const Int item = thread + first;
    if (first + threads <= count) {
      body(item, std::nullopt);
    } else {
      body(min(item, count - 1), item < count);
    }
  }
}

void guarded(const std::optional<gpu::Bool>& condition, FunctionRef<void()> body) {
  condition ? when(*condition, body) : body();
}

void for_each_run(Int count, Index most, Index step, FunctionRef<void(Int)> body) {
  const auto run = [&](Int first) {
    body(first);
    gpu::barrier();
  };
  most <= step ? run(0) : gpu::repeat(0, count, step, run);
}

void Bins::keep(Index count) {
  count_ = count;
  for (Butterfly& butterfly : butterflies_) butterfly.points.resize(ceil_div(count, span_));
}

void Bins::update(FunctionRef<void(Int, Point&)> change) {
  for (Butterfly& butterfly : butterflies_) {
    for (Index k = 0; k < std::ssize(butterfly.points); ++k) {
      const Int bin = butterfly.index + k * span_;
      change(is_ragged(k) ? min(bin, count_ - 1) : bin, butterfly.points[k]);
    }
  }
}

void Bins::store(FunctionRef<void(Int, const Point&)> body) const {
  for (const Butterfly& butterfly : butterflies_) {
    guarded(butterfly.is_real, [&] {
      for (Index k = 0; k < std::ssize(butterfly.points); ++k) {
        const Int bin = butterfly.index + k * span_;
        guarded(is_ragged(k) ? std::optional(bin < count_) : std::nullopt,
                [&] { body(bin, butterfly.points[k]); });
      }
    });
  }
}

GroupTransform::GroupTransform(GroupSchedule schedule, gpu::Floats twiddles, gpu::Floats shared)
    : schedule_(std::move(schedule)), twiddles_(twiddles), shared_(shared) {
  Int thread = gpu::thread_index();
  if (const int threads = schedule_.group_threads(); threads < gpu::group_threads()) {
    is_member_ = thread < threads;
    thread = min(thread, threads - 1);
  }
  const auto [team, member] = schedule_.team_and_member(thread);
  team_ = team;
  member_ = member;
}

Bins GroupTransform::transform(Load load, Index count) const {
  Index radix = schedule_.radices[0];
  const Index step = schedule_.length / radix;
  Pass pass = assign(schedule_.radices[0]);
  for (Butterfly& butterfly : pass) {
    for (Index j = 0; j < radix; ++j) {
      const Int at = butterfly.index + j * step;
      butterfly.points[j] = (j + 1) * step <= count ? load(team_, at)
                            : j * step < count
                                ? zero_unless(at < count, load(team_, min(at, count - 1)))
                                : Point{0, 0};
    }
  }
  for (Butterfly& butterfly : pass) transform_in_registers(butterfly.points);
  gpu::barrier();

  Index span = 1;
  Index first_twiddle = 0;
  for (std::size_t i = 1; i < schedule_.radices.size(); ++i) {
    Pass next = assign(schedule_.radices[i]);
    exchange(pass, span, schedule_.spacings[i], next);
    pass = std::move(next);
    span *= radix;
    radix = schedule_.radices[i];
    apply_twiddles(pass, span, first_twiddle);
    first_twiddle += (radix - 1) * span;
    for (Butterfly& butterfly : pass) transform_in_registers(butterfly.points);
    gpu::barrier();
  }
  return {std::move(pass), span, schedule_.length};
}

void GroupTransform::run(Load load, Store store) const {
  transform(load, schedule_.length).store([&](Int k, const Point& bin) { store(team_, k, bin); });
}

Point GroupTransform::get(Int team, Int index) const {
  return load_point(shared_, 2 * (team * schedule_.spacings[0].pitch + index));
}

void GroupTransform::put(Int team, Int index, const Point& value) const {
  store_point(shared_, 2 * (team * schedule_.spacings[0].pitch + index), value);
}

GroupTransform::Pass GroupTransform::assign(int radix) const {
  Pass pass;
  for_each_round(
      member_, schedule_.team_threads, schedule_.length / radix,
      [&](Int index, std::optional<gpu::Bool> is_real) {
        if (is_member_) is_real = is_real ? both(*is_real, *is_member_) : is_member_;
        pass.push_back({.index = index, .is_real = is_real, .points = std::vector<Point>(radix)});
      });
  return pass;
}

void GroupTransform::apply_twiddles(Pass& pass, Index span, Index first_twiddle) const {
  for (Butterfly& butterfly : pass) {
    const Int first = 2 * (butterfly.index % span);
    const Index radix = std::ssize(butterfly.points);
    // A table that would overflow the L1 cache gives only a few of each butterfly's twiddles.
    const Index loaded = span * radix > kLongestInGroup ? 4 : radix;
    std::vector<Point> twiddles(radix);
    for (Index j = 1; j < radix; ++j) {
      twiddles[j] = j < loaded || j % loaded == 0
                        ? load_point(twiddles_, first + 2 * (first_twiddle + (j - 1) * span))
                        : twiddles[j - j % loaded] * twiddles[j % loaded];
      butterfly.points[j] = butterfly.points[j] * twiddles[j];
    }
  }
}

void GroupTransform::exchange(const Pass& from, Index span, const Spacing& spacing,
                              Pass& to) const {
  const Index from_radix = std::ssize(from[0].points);
  const Index to_radix = std::ssize(to[0].points);
  const auto move = [&](FunctionRef<void(Int, const Point&)> write,
                        FunctionRef<void(Int, Point&)> read) {
    for (const Butterfly& butterfly : from) {
      guarded(butterfly.is_real, [&] {
        const Int first =
            team_ * spacing.pitch + spacing.slot(first_output(butterfly.index, span, from_radix));
        for (Index k = 0; k < from_radix; ++k) write(first + k * span, butterfly.points[k]);
      });
    }
    gpu::barrier();
    for (Butterfly& butterfly : to) {
      const Int first = team_ * spacing.pitch + spacing.slot(butterfly.index);
      for (Index j = 0; j < to_radix; ++j)
        read(first + spacing.slot(j * (schedule_.length / to_radix)), butterfly.points[j]);
    }
  };
  if (!schedule_.is_split) {
    return move([&](Int at, const Point& value) { store_point(shared_, 2 * at, value); },
                [&](Int at, Point& value) { value = load_point(shared_, 2 * at); });
  }
  for (Float Point::* part : {&Point::re, &Point::im}) {
    if (part == &Point::im) gpu::barrier();
    move([&](Int at, const Point& value) { shared_.store(at, value.*part); },
         [&](Int at, Point& value) { value.*part = shared_.load(at); });
  }
}

}  // namespace twiddle::fft
