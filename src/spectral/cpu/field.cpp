#include "spectral/cpu/field.h"

#include "core/parallel.h"

namespace twiddle::spectral {

template <class T>
void solve_field(const Grid& grid, Index first_row, const View<const std::complex<T>>& g,
                 Range planes, const View<std::complex<T>>& phi, int threads) {
  const Index from_step = g.strides()[4];
  const Index to_step = phi.strides()[2];
  const Index count = planes.size();
  const Index terms = g.shape()[0];
  const double lowest = grid.x.lowest_wave_number();
  parallel_for(count > 0 ? phi.shape()[0] : 0, threads, [&](Index y, int /*slot*/) {
    const double ky = grid.y.wave_number(first_row + y);
    for (Index x = 0; x < grid.x.points; ++x) {
      const double kx = static_cast<double>(grid.x.frequency(x)) * lowest;
      const auto weight = static_cast<T>(1 / (1 + kx * kx + ky * ky));
      std::complex<T>* const to = &phi(y, x, 0);
      for (Index z = 0; z < count; ++z) to[z * to_step] = 0;
      if (x == 0 && first_row + y == 0) continue;
      for (Index l = 0; l < terms; ++l) {
        const std::complex<T>* const from = &g(l, 0, y, x, planes.begin);
        for (Index z = 0; z < count; ++z) to[z * to_step] += weight * from[z * from_step];
      }
    }
  });
}

template void solve_field(const Grid&, Index, const View<const std::complex<float>>&, Range,
                          const View<std::complex<float>>&, int);
template void solve_field(const Grid&, Index, const View<const std::complex<double>>&, Range,
                          const View<std::complex<double>>&, int);

}  // namespace twiddle::spectral
