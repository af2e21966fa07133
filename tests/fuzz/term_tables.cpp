#include "term_tables.h"

#include <algorithm>
#include <complex>
#include <memory>

#include "core/check.h"
#include "twiddle.h"

namespace twiddle::test {
namespace {

class Numbers {
 public:
  explicit Numbers(std::string_view bytes) : bytes_(bytes) {}

  int next() { return at_ < bytes_.size() ? static_cast<signed char>(bytes_[at_++]) : 0; }

  std::vector<twiddle_multiplier> multipliers() {
    std::vector<twiddle_multiplier> all(next() & 7);
    for (twiddle_multiplier& entry : all)
      entry = {next(), next(),      0.5 * next(), 0.5 * next(), {next(), next(), next()},
               next(), next() & 255};
    return all;
  }

  std::vector<twiddle_monomial> monomials() {
    std::vector<twiddle_monomial> all(next() & 7);
    for (twiddle_monomial& entry : all)
      entry = {next(), 0.5 * next(), 0.5 * next(), {next() & 255, next() & 255, next() & 255}};
    return all;
  }

 private:
  std::string_view bytes_;
  std::size_t at_ = 0;
};

void require_accepted(twiddle_status status) {
  if (status == TWIDDLE_INVALID_ARGUMENT) reject("{}", twiddle_last_error());
  if (status != TWIDDLE_OK) throw std::logic_error(twiddle_last_error());
}

}  // namespace

void use_term_tables(std::string_view input) {
  Numbers numbers(input);
  twiddle_grid grid{};
  grid.rank = numbers.next();
  grid.is_complex = numbers.next() & 1;
  grid.dealias = numbers.next();
  for (std::int64_t& side : grid.shape) side = numbers.next() % 20;
  for (std::int64_t& cutoff : grid.cutoffs) cutoff = numbers.next();
  const int fields = numbers.next() % 4;
  const int coefficients = numbers.next() % 3;
  const auto loads = numbers.multipliers();
  const auto monomials = numbers.monomials();
  const auto stores = numbers.multipliers();
  const auto count = [](const auto& table) { return static_cast<int>(table.size()); };
  const twiddle_term_tables tables{fields,        coefficients, count(loads),     count(monomials),
                                   count(stores), loads.data(), monomials.data(), stores.data()};
  twiddle_term* made = nullptr;
  require_accepted(twiddle_term_create(&made, TWIDDLE_COMPLEX64, &grid, &tables, "cpu"));
  const std::unique_ptr<twiddle_term, void (*)(twiddle_term*)> term(made, twiddle_term_destroy);

  Shape modes(std::span(grid.shape, grid.rank));
  if (grid.is_complex == 0) modes[grid.rank - 1] = modes.back() / 2 + 1;
  const int results = std::ranges::max(stores, {}, &twiddle_multiplier::row).row + 1;
  std::vector memory(fields + results, std::vector<std::complex<float>>(modes.elements(), 1));
  std::vector<twiddle_array> arrays;
  arrays.reserve(memory.size() + coefficients);
  for (auto& values : memory)
    arrays.push_back(
        {values.data(), TWIDDLE_COMPLEX64, grid.rank, modes.begin(), nullptr, nullptr});
  float coefficient = 2;
  arrays.insert(arrays.end(), coefficients,
                {&coefficient, TWIDDLE_FLOAT32, 0, nullptr, nullptr, nullptr});
  require_accepted(
      twiddle_term_run(term.get(), &arrays[results], arrays.data(), 1, 0, nullptr, nullptr));
}

/// The derivative of a square, on a line, a plane and a box.
std::vector<std::string> term_table_examples() {
  const auto on = [](char rank, char is_complex, char dealias) {
    return std::string{rank, is_complex, dealias, 8, 6,  9,  2, 2, 2, 1, 1,  //
                       1,    0,          0,       2, 0,  0,  0, 0, 0, 0,     //
                       1,    0,          2,       0, 64, 64, 0,              //
                       1,    0,          0,       2, 0,  1,  0, 0, 0, 0};
  };
  return {on(1, 0, 0), on(2, 1, 1), on(3, 0, 3)};
}

}  // namespace twiddle::test
