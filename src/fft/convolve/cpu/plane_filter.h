// The cyclic convolution of two blocks of a real image at once.
#pragma once

#include <cmath>

#include <fmt/format.h>

#include "core/arena.h"
#include "core/integer.h"
#include "fft/convolution.h"
#include "fft/convolve/cpu/plane_kernels.h"
#include "fft/convolve/problem.h"
#include "fft/cpu/costs.h"

namespace twiddle::fft {

/// The kernel's spectrum is kept in `scratch`.
template <class T>
class PlaneFilter {
 public:
  static constexpr Index kTogether = 2;
  static constexpr bool kSharesBlocks = false;

  /// The image must be worth cutting into blocks that stay in cache.
  static bool suits(const Arrangement& problem) {
    const int first = problem.batch_rank();
    const auto is_cut = [&](int axis) {
      return problem.kernel[axis] <= kLongestKernel &&
             problem.out[axis] >= std::max<Index>(64, 2 * problem.kernel[axis]);
    };
    return problem.out.rank() == first + 2 && is_cut(first) && is_cut(first + 1);
  }

  static std::vector<Blocks> blocks_for(const Arrangement& problem) {
    std::array<std::vector<std::pair<Blocks, double>>, 2>
        choices;  // With the cost of their stages.
    for (const int i : {0, 1}) {
      for (Index side = problem.kernel[problem.batch_rank() + i];
           (side = convolution_length(side + 1, kMostLanes)) <= kLongestSide;)
        choices[i].emplace_back(problem.blocks_of(i, side), stages_cost(side));
    }
    std::vector<Blocks> best;
    double least = HUGE_VAL;
    for (const auto& [down, down_cost] : choices[0]) {
      for (const auto& [across, across_cost] : choices[1]) {
        const Index points = down.length * across.length;
        const double tasks =
            static_cast<double>(ceil_div(down.count * across.count, kTogether)) + 0.5;
        const double copies = 4 + 200 / static_cast<double>(across.length);
        const double cost =
            tasks * static_cast<double>(points) *
            (down_cost + across_cost + copies + 3 * cache_cost(6 * points * Index{sizeof(T)}, 32));
        if (cost >= least) continue;
        best = {down, across};
        least = cost;
      }
    }
    return best;
  }

  explicit PlaneFilter(const Problem& block)
      : tables_{Tables<T>(block.shape[0]), Tables<T>(block.shape[1])},
        response_size_(2 * block.shape.elements()) {}

  void set_kernel(std::byte* scratch, const UntypedView& kernel, int /*threads*/) const {
    T* const response = reinterpret_cast<T*>(scratch);
    kernels_.find_response(tables_, reinterpret_cast<const T*>(kernel.data), response,
                           response + response_size_);
  }
  void run(std::byte* scratch, const UntypedView& blocks, int /*threads*/) const {
    T* const response = reinterpret_cast<T*>(scratch);
    kernels_.filter(tables_, reinterpret_cast<T*>(blocks.data), response,
                    response + response_size_);
  }

  Index scratch_bytes(int /*threads*/) const {
    const Index columns = tables_.across.slots;
    return Arena::bytes<T>(response_size_ +
                           2 * columns * (tile_pitch(tables_.down) + kernels_.lanes));
  }
  Index table_bytes() const { return tables_.down.bytes() + tables_.across.bytes(); }
  std::string schedule() const {
    return fmt::format("two at once, [{}] by [{}] on {} lanes", to_string(tables_.down.schedule),
                       to_string(tables_.across.schedule), kernels_.lanes);
  }

 private:
  static constexpr Index kLongestSide = 512;
  /// With a longer one, too much of such a block is overlap.
  static constexpr Index kLongestKernel = 80;

  PlaneKernels<T> kernels_ = simd::dispatch<PlaneKernels<T>>();
  PlaneTables<T> tables_;
  Index response_size_;
};

}  // namespace twiddle::fft
