#include "spectral/cpu/field.h"

#include "core/memory.h"
#include "core/parallel.h"

namespace twiddle::spectral {
namespace {

/// The most columns whose weights are worked out together.
constexpr Index kStrip = 64;

/// One line of a block of (x, z): `count` numbers, with steps in real numbers.
template <class T>
struct Terms {
  const T* from;
  Index terms;
  Index term_step;
  Index from_step;
  T* to;
  Index to_step;
};

/// The weights are `weight(i)`. Dense lines get a loop of their own, which the compiler vectorises.
template <class T, class Weight>
void add_up(const Terms<T>& line, Index count, const Weight& weight) {
  const auto run = [&](auto from_step, auto to_step) {
    T* __restrict const to = line.to;
    for (Index l = 0; l < line.terms; ++l) {
      const T* __restrict const from = line.from + l * line.term_step;
      for (Index i = 0; i < count; ++i) {
        for (const Index part : {0, 1}) {
          const T term = weight(i) * from[i * from_step + part];
          to[i * to_step + part] = l == 0 ? term : to[i * to_step + part] + term;
        }
      }
    }
  };
  constexpr std::integral_constant<Index, 2> kDense;
  line.from_step == 2 && line.to_step == 2 ? run(kDense, kDense) : run(line.from_step, line.to_step);
}

}  // namespace

template <class T>
void solve_field(const Grid& grid, Index first_row, const View<const std::complex<T>>& g,
                 Range planes, const View<std::complex<T>>& phi, int threads) {
  if (g.shape()[0] == 0) return clear_on_host(phi);
  const auto line = [&](Index y, Index x, Index z, int along) {
    return Terms<T>{reinterpret_cast<const T*>(&g(0, 0, y, x, planes.begin + z)), g.shape()[0],
                    2 * g.strides()[0], 2 * g.strides()[2 + along],
                    reinterpret_cast<T*>(&phi(y, x, z)), 2 * phi.strides()[along]};
  };
  const auto nx = static_cast<int>(grid.x.points);
  const auto unit = static_cast<T>(grid.x.lowest_wave_number());
  parallel_for(planes.size() > 0 ? phi.shape()[0] : 0, threads, [&](Index y, int /*slot*/) {
    const double ky = grid.y.wave_number(first_row + y);
    const auto rest = static_cast<T>(1 + ky * ky);
    for (int first = 0; first < nx; first += kStrip) {
      std::array<T, kStrip> weights;
      for (int x = first; x < first + kStrip; ++x) {
        const T kx = static_cast<T>(std::min(x, nx - x)) * unit;
        weights[x - first] = 1 / (rest + kx * kx);
      }
      const Index count = std::min<Index>(kStrip, nx - first);
      if (planes.size() >= 4) {
        for (Index i = 0; i < count; ++i)
          add_up(line(y, first + i, 0, 2), planes.size(), [w = weights[i]](Index) { return w; });
      } else {
        for (Index z = 0; z < planes.size(); ++z)
          add_up(line(y, first, z, 1), count, [&](Index i) { return weights[i]; });
      }
    }
    for (Index z = 0; z < planes.size() && first_row + y == 0; ++z) phi(y, 0, z) = 0;
  });
}

template void solve_field(const Grid&, Index, const View<const std::complex<float>>&, Range,
                          const View<std::complex<float>>&, int);
template void solve_field(const Grid&, Index, const View<const std::complex<double>>&, Range,
                          const View<std::complex<double>>&, int);

}  // namespace twiddle::spectral
