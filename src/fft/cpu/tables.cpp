#include "fft/cpu/tables.h"

#include <algorithm>
#include <complex>

#include "core/integer.h"
#include "core/memory.h"
#include "fft/convolution.h"
#include "fft/root_table.h"

namespace twiddle::fft {
namespace {

bool rader_needs_padding(Index prime) { return largest_factor(prime - 1) > 19; }

template <class T>
StageTables<T> tabulate(const Stage& stage) {
  StageTables<T> tables{stage, {}, {}, nullptr};
  const Index span = stage.radix * stage.stride / stage.inner;
  tables.twiddles.reserve((stage.stride - stage.inner) * (stage.radix - 1));
  if (stage.stride > stage.inner) {
    const RootTable<T> root(span);
    for (Index butterfly = stage.inner; butterfly < stage.stride; ++butterfly) {
      const Index turn = butterfly / stage.inner;
      for (Index j = 1; j < stage.radix; ++j) tables.twiddles.push_back(root(j * turn));
    }
  }
  if (std::ranges::count(kUnrolledRadices, stage.radix) > 0) return tables;
  if (needs_rader(stage.radix)) {
    tables.rader = std::make_shared<RaderTables<T>>(stage.radix);
  } else {
    for (Index k = 0; k < stage.radix; ++k) tables.roots.push_back(unit_root<T>(k, stage.radix));
  }
  return tables;
}

/// The powers of the smallest number whose powers are all of 1 to prime - 1.
std::vector<Index> generator_powers(Index prime) {
  for (Index generator = 2;; ++generator) {
    std::vector<Index> powers = {1};
    for (Index power = generator; power != 1; power = power * generator % prime)
      powers.push_back(power);
    if (std::ssize(powers) == prime - 1) return powers;
  }
}

/// The convolution's taps, for lags of either sign, round a cycle of `length`.
std::vector<Root<double>> rader_taps(const std::vector<Index>& powers, Index length) {
  const Index period = std::ssize(powers);
  const RootTable<double> root(period + 1);
  std::vector<Root<double>> taps(length);
  for (Index lag = 1 - period; lag < period; ++lag)
    taps[(lag + length) % length] = root(powers[(period - lag) % period]);
  return taps;
}

}  // namespace

bool needs_rader(Index prime) { return prime > (rader_needs_padding(prime) ? 64 : 32); }

template <class T>
Tables<T>::Tables(Index length)
    : schedule(make_schedule(length)),
      input_slot(input_slots(schedule)),
      point_in_slot(length),
      output_slot(output_slots(schedule)),
      slots(length) {
  for (Index point = 0; point < length; ++point) point_in_slot[input_slot[point]] = point;
  for (const Stage& stage : schedule.stages) {
    stages.push_back(tabulate<T>(stage));
    const StageTables<T>& last = stages.back();
    slots =
        std::max(slots, length + (last.rader ? last.rader->inner.slots : std::ssize(last.roots)));
  }
  if (stages.size() != 1 || !stages[0].rader) return;
  // A prime's points go straight into its convolution, and its bins come straight out.
  const RaderTables<T>& rader = *stages[0].rader;
  for (Index q = 0; q < length - 1; ++q) {
    input_slot[rader.powers[q]] = length + rader.point_slot(q);
    output_slot[rader.powers[q]] = length + rader.bin_slot(q);
  }
}

template <class T>
RealTables<T>::RealTables(Index length)
    : length(length), complex(is_paired() ? length / 2 : length) {
  if (is_paired()) untangling = untangling_factors<T>(length, length / 4);
}

template <class T>
Index Tables<T>::bytes() const {
  Index total = bytes_of(input_slot) + bytes_of(point_in_slot) + bytes_of(output_slot);
  for (const StageTables<T>& stage : stages) {
    total += bytes_of(stage.twiddles) + bytes_of(stage.roots);
    if (stage.rader)
      total += stage.rader->inner.bytes() + bytes_of(stage.rader->powers) +
               bytes_of(stage.rader->response);
  }
  return total;
}

template <class T>
Index RealTables<T>::bytes() const {
  return complex.bytes() + bytes_of(untangling);
}

template <class T>
RaderTables<T>::RaderTables(Index prime)
    : inner(rader_needs_padding(prime) ? convolution_length(2 * prime - 3) : prime - 1),
      powers(generator_powers(prime)),
      response(inner.schedule.length) {
  const auto spectrum = convolution_spectrum<T>(rader_taps(powers, inner.schedule.length));
  for (Index bin = 0; bin < std::ssize(spectrum); ++bin)
    response[inner.input_slot[bin]] = spectrum[bin];
}

template <class T>
RealRaderTables<T>::RealRaderTables(Index prime)
    : inner(rader_needs_padding(prime) ? convolution_length(prime - 1) : prime / 2),
      sample_place(prime, 2 * inner.slots),
      result_place(sample_place) {
  const Index length = inner.schedule.length;
  const std::vector<Index> powers = generator_powers(prime);
  for (Index q = 0; q < prime - 1; ++q) {
    sample_place[powers[q]] = 2 * inner.output_slot[q / 2] + q % 2;
    result_place[powers[q == 0 ? 0 : prime - 1 - q]] =
        2 * inner.output_slot[q < 2 ? 0 : length - q / 2] + q % 2;
  }

  std::vector<Root<double>> pairs(length);
  const std::vector<Root<double>> taps = rader_taps(powers, 2 * length);
  for (Index j = 0; j < length; ++j)
    pairs[j] = {taps[2 * j].re + taps[2 * j].im, taps[2 * j + 1].re + taps[2 * j + 1].im};
  const std::vector<Root<double>> spectrum = convolution_spectrum<double>(std::move(pairs));
  const RootTable<double> root(length);
  using Wide = std::complex<double>;
  const auto wide = [](Root<double> z) { return Wide(z.re, z.im); };
  const auto narrow = [](Wide z) {
    return Root<T>{static_cast<T>(z.real()), static_cast<T>(z.imag())};
  };
  for (Index k = 0; 2 * k <= length; ++k) {
    const std::array<Index, 2> bins = {k, k == 0 ? 0 : length - k};
    Mirrored& mirrored = response.emplace_back();
    for (const int i : {0, 1}) {
      // The spectrum of the even taps, and i times that of the odd ones.
      const Wide even = (wide(spectrum[bins[i]]) + conj(wide(spectrum[bins[1 - i]]))) / 2.0;
      const Wide odd = wide(spectrum[bins[i]]) - even;
      const Wide other = odd * (1.0 + wide(root(bins[i]))) / 2.0;
      mirrored.slots[i] = inner.input_slot[bins[i]];
      mirrored.own[i] = narrow(even + odd - other);
      mirrored.other[i] = narrow(other);
    }
  }
}

template <class T>
Index RealRaderTables<T>::bytes() const {
  return inner.bytes() + bytes_of(sample_place) + bytes_of(result_place) + bytes_of(response);
}

template struct RealRaderTables<float>;
template struct RealRaderTables<double>;
template struct Tables<float>;
template struct Tables<double>;
template struct RealTables<float>;
template struct RealTables<double>;

}  // namespace twiddle::fft
