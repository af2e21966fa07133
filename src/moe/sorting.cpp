#include "moe/sorting.h"

#include "core/arena.h"
#include "core/layout.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "core/thread_count.h"
#include "moe/arguments.h"
#include "moe/cpu/kernels.h"
#include "moe/gpu/sorting.h"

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

void permute(const Floats& tokens, const Integers& ids, const MutableFloats& rows,
             const View<std::int32_t>& offsets, const View<std::int32_t>& order,
             const RunOptions& options, const MaybeDevice& device) {
  require_axes("tokens", tokens, "T, K");
  require_axes("ids", ids, "T, k");
  require_axes("offsets", offsets, "E + 1");
  const Index count = tokens.layout.shape()[0];
  const Index width = tokens.layout.shape()[1];
  const Index k = ids.layout.shape()[1];
  const Index choices = ids.layout.size();
  require_shape("ids", ids, {count, k}, "T, k");
  require_in_range("the number of ids", choices, 0, kMostRows);
  require(offsets.size() > 0, "offsets is empty; expected one entry more than there are experts");
  if (rows.format != tokens.format) {
    fail(ErrorKind::unsupported_type, "rows is {}; expected {}, as tokens is",
         to_string(rows.format), to_string(tokens.format));
  }
  const UntypedView untyped_order = order;
  require_output("rows", rows, {choices, width}, {{"tokens", &tokens}, {"ids", &ids}});
  require_output("order", order, {choices}, {{"tokens", &tokens}, {"ids", &ids}, {"rows", &rows}});
  require_output("offsets", offsets, offsets.shape(),
                 {{"tokens", &tokens}, {"ids", &ids}, {"rows", &rows}, {"order", &untyped_order}});
  const UntypedView untyped_offsets = offsets;
  const auto run = [&](Device chosen) {
    if (!chosen.is_cpu())
      return permute_on(chosen, tokens, ids, rows, offsets, order, options.stream);
    const int threads = resolve_threads(options.threads);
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
  };
  run_function(
      device,
      {{"tokens", &tokens},
       {"ids", &ids},
       {"rows", &rows},
       {"offsets", &untyped_offsets},
       {"order", &untyped_order}},
      options,
      [&] {
        return Work{"permute",
                    {count, k, width},
                    std::string(to_string(rows.format)),
                    0,
                    bytes_of(tokens) + bytes_of(rows)};
      },
      run);
}

void unpermute(const Floats& rows, const Integers& order, const Floats& probs,
               const MutableFloats& out, const RunOptions& options, const MaybeDevice& device) {
  require_axes("rows", rows, "T k, N");
  require_axes("probs", probs, "T, k");
  const Index count = probs.layout.shape()[0];
  const Index width = rows.layout.shape()[1];
  const Index choices = probs.layout.size();
  require_shape("rows", rows, {choices, width}, "T k, N");
  require_shape("order", order, {choices}, "T k");
  require_output("out", out, {count, width},
                 {{"rows", &rows}, {"order", &order}, {"probs", &probs}});
  const Index checked = order.device.is_cpu() ? choices : 0;
  const Scratch scratch(Arena::bytes<Index>(checked), nullptr);
  const std::span<Index> picks = Arena(scratch.data()).take<Index>(checked);
  std::ranges::fill(picks, -1);
  for (Index row = 0; row < checked; ++row) {
    const Index choice = at(order, row);
    require(choice >= 0 && choice < choices && picks[choice] < 0,
            "order[{}] is {}; expected each of 0 to {} once", row, choice, choices - 1);
    picks[choice] = row;
  }
  run_function(
      device, {{"rows", &rows}, {"order", &order}, {"probs", &probs}, {"out", &out}}, options,
      [&] {
        return Work{"unpermute",
                    {count, probs.layout.shape()[1], width},
                    std::string(to_string(rows.format)),
                    2 * elements_of({choices, width}),
                    bytes_of(rows) + bytes_of(out)};
      },
      [&](Device chosen) {
        if (!chosen.is_cpu()) return unpermute_on(chosen, rows, order, probs, out, options.stream);
        combine(Matrix(rows), choices, picks, probs, 0, count, out,
                resolve_threads(options.threads));
      });
}

}  // namespace twiddle::moe
