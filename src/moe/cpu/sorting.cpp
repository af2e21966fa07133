#include "moe/cpu/sorting.h"

#include "core/arena.h"
#include "core/layout.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "moe/cpu/kernels.h"

namespace twiddle::moe {
namespace {

constexpr Index kValuesPerTask = Index{1} << 17;

/// Calls `body(i)` for `count` items that each move about `size` values.
template <class Body>
void for_items(Index count, Index size, int threads, const Body& body) {
  const Index share = ceil_div(kValuesPerTask, std::max<Index>(size, 1));
  parallel_for(ceil_div(count, share), threads, [&](Index task, int /*slot*/) {
    for (Index i = task * share; i < std::min(count, (task + 1) * share); ++i) body(i);
  });
}

UntypedView row_of(const UntypedView& view, Index row) {
  return {address_of(view, row), trailing(view.layout, 1), view.element_bytes, view.device};
}

}  // namespace

void sort_by_expert(const Integers& ids, Index first, Index count, std::span<Index> offsets,
                    std::span<Index> rows) {
  const Index experts = std::ssize(offsets) - 1;
  const Index k = ids.layout.shape()[1];
  std::ranges::fill(offsets, 0);
  for (Index choice = 0; choice < count * k; ++choice) {
    const Index id = at(ids, first + choice / k, choice % k);
    rows[choice] = id >= 0 && id < experts ? id : experts;
    ++offsets[rows[choice]];
  }
  for (Index e = 1; e <= experts; ++e) offsets[e] += offsets[e - 1];
  for (Index choice = count * k - 1; choice >= 0; --choice) rows[choice] = --offsets[rows[choice]];
}

void permute_on_cpu(const Floats& tokens, const Integers& ids, const MutableFloats& rows,
                    const View<std::int32_t>& offsets, const View<std::int32_t>& order,
                    int threads) {
  const Index count = ids.layout.shape()[0];
  const Index k = ids.layout.shape()[1];
  const Index width = tokens.layout.shape()[1];
  const Index choices = count * k;
  const Scratch scratch(Arena::bytes<Index>(offsets.size()) + Arena::bytes<Index>(choices),
                        nullptr);
  Arena arena(scratch.data());
  const std::span<Index> starts = arena.take<Index>(offsets.size());
  const std::span<Index> picks = arena.take<Index>(choices);
  sort_by_expert(ids, 0, count, starts, picks);
  for (Index e = 0; e < offsets.size(); ++e) offsets(e) = static_cast<std::int32_t>(starts[e]);
  for_items(choices, width, threads, [&](Index choice) {
    order(picks[choice]) = static_cast<std::int32_t>(choice);
    if (width > 0) copy_on_host(row_of(tokens, choice / k), row_of(rows, picks[choice]));
  });
}

void combine(const Matrix& rows, Index live_rows, std::span<const Index> picks, const Floats& probs,
             Index first, Index count, const MutableFloats& out, int threads) {
  const GemmKernels& kernels = gemm_kernels();
  const Index k = probs.layout.shape()[1];
  const Index width = out.layout.shape()[1];
  const Matrix target(out);
  for_items(count, k * width, threads, [&](Index t) {
    std::array<float, kMostRunValues> sums;
    for (Index column = 0; column < width; column += kMostRunValues) {
      const Index run = std::min(kMostRunValues, width - column);
      sums.fill(0);
      for (Index j = 0; j < k; ++j) {
        if (const Index row = picks[t * k + j]; row < live_rows)
          kernels.add_run(rows.run(row, column, run), at(probs, first + t, j), sums.data());
      }
      kernels.write_run(sums.data(), target.run(first + t, column, run));
    }
  });
}

}  // namespace twiddle::moe
