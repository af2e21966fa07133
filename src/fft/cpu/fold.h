// One signal as a matrix: Bailey's four steps, in two passes over memory.
#pragma once

#include <optional>
#include <string>

#include "core/function_ref.h"
#include "fft/cpu/kernels.h"

namespace twiddle::fft {

/// Beyond this, a prime's convolution no longer fits in cache across the lanes.
inline constexpr Index kLargestPrimeInTile = 2048;

/// The rows of the best fold, if the length has two factors that each fill the lanes.
template <class T>
std::optional<Index> choose_fold(Index length, bool is_real = false);

/// A fold's tables, and how its two passes share threads and scratch.
template <class T>
class Fold {
 public:
  using Pass = FunctionRef<void(Range blocks, T* middle, T* tiles)>;

  Fold(Index rows, Index columns, bool is_real);

  const FoldTables<T>& tables() const { return tables_; }
  void run(Pass columns, Pass rows, int threads, T* scratch) const;
  Index scratch_size(int threads) const { return middle_size_ + threads * slot_size_; }
  Index table_bytes() const;
  std::string describe() const;

 private:
  Index lanes_ = fft_kernels<T>().lanes;
  FoldTables<T> tables_;
  Index middle_size_;
  Index slot_size_;
};

}  // namespace twiddle::fft
