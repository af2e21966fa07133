#include "moe/gpu/sorting.h"

#include "core/check.h"
#include "core/integer.h"
#include "gpu/staging.h"
#include "moe/gpu/counting_sort.h"
#include "moe/gpu/elements.h"

namespace twiddle::moe {
namespace {

using gpu::Int;
using gpu::Space;

constexpr int kThreads = 256;

/// The columns of a token that one thread sums, so that their loads are in flight together.
constexpr int kSummedColumns = 8;

/// Calls `body(row, column)` with a thread for each element of a matrix.
void for_elements(FunctionRef<void(Int, Int)> body) {
  const Int count = gpu::scalar("count");
  const Int width = gpu::scalar("width");
  const Int element = gpu::group_index() * kThreads + gpu::thread_index();
  when(element < count, [&] { body(element / width, element % width); });
}

template <class Memory>
void record_gather() {
  const WordTable<Memory> tokens("tokens", Space::input);
  const WordTable order("order", Space::input);
  const WordTable<Memory> rows("rows", Space::output);
  const Int k = gpu::scalar("k");
  for_elements([&](Int row, Int column) {
    rows.store(row, column, tokens.load(order.load(row) / k, column));
  });
}

struct Named {
  std::string_view name;
  const UntypedView& view;
};

void launch(const std::string& key, FunctionRef<gpu::Kernel()> make, Index groups,
            std::initializer_list<Named> tables, std::initializer_list<gpu::Argument> scalars,
            Stream stream) {
  if (groups == 0) return;
  gpu::Runtime& runtime = gpu::runtime_for(tables.begin()->view.device);
  gpu::Arguments arguments;
  for (const auto& [name, view] : tables) describe(arguments, name, view, runtime.limits());
  runtime.compile_once(key, make).launch(groups, arguments.add(scalars), stream);
}

UntypedView temporary_picks(gpu::Staging& staging, Index count, Device device) {
  return {staging.temporary(4 * count), Layout({count}), 4, device};
}

}  // namespace

gpu::Kernel make_gather_kernel(Index element_bytes) {
  return gpu::record("gather_rows", kThreads, [&] {
    element_bytes == 2 ? record_gather<gpu::Shorts>() : record_gather<gpu::Ints>();
  });
}

gpu::Kernel make_invert_kernel() {
  return gpu::record("invert_order", kThreads, [] {
    const WordTable order("order", Space::input);
    const WordTable picks("picks", Space::output);
    const Int choices = gpu::scalar("choices");
    const Int row = gpu::group_index() * kThreads + gpu::thread_index();
    const Int choice = order.load_below(choices, min(row, choices - 1));
    when(both(row < choices, choice < choices), [&] { picks.store(choice, 0, row); });
  });
}

gpu::Kernel make_combine_kernel(Format row_format, Format prob_format, Format out_format) {
  return gpu::record("combine_rows", kThreads, [&] {
    const FloatTable rows("rows", Space::input, row_format);
    const WordTable picks("picks", Space::input);
    const FloatTable probs("probs", Space::input, prob_format);
    const FloatTable out("result", Space::output, out_format);
    const Int row_count = gpu::scalar("row_count");
    const Int k = gpu::scalar("k");
    const Int columns = gpu::scalar("columns");
    const Int step = (columns + (kSummedColumns - 1)) / kSummedColumns;
    for_elements([&](Int token, Int first) {
      std::vector<gpu::Variable<gpu::Type::real>> sums;
      while (sums.size() < kSummedColumns) sums.emplace_back(gpu::Float(0));
      repeat(0, k, 1, [&](Int j) {
        const Int row = picks.load_below(row_count, token * k + j);
        const gpu::Float prob = probs.load(token, j);
        for (int i = 0; i < kSummedColumns; ++i) {
          const gpu::Float value =
              rows.load(min(row, row_count - 1), min(first + i * step, columns - 1));
          sums[i].set(select(row < row_count, mul_add(prob, value, sums[i].get()), sums[i].get()));
        }
      });
      for (int i = 0; i < kSummedColumns; ++i)
        when(first + i * step < columns,
             [&] { out.store(token, first + i * step, sums[i].get()); });
    });
  });
}

void launch_combine(const Floats& rows, const UntypedView& picks, const Floats& probs,
                    const MutableFloats& out, Stream stream) {
  require_in_range("the size of out", out.layout.size(), 0, gpu::kMostItems);
  require_in_range("k", probs.layout.shape()[1], 0,
                   gpu::runtime_for(out.device).limits().loop_rounds / 2);
  const Index width = ceil_div(out.layout.shape()[1], kSummedColumns);
  const Index count = out.layout.shape()[0] * width;
  launch(
      fmt::format("combine {} {} {}", to_string(rows.format), to_string(probs.format),
                  to_string(out.format)),
      [&] { return make_combine_kernel(rows.format, probs.format, out.format); },
      ceil_div(count, kThreads),
      {{"rows", rows}, {"picks", picks}, {"probs", probs}, {"result", out}},
      {{"row_count", rows.layout.shape()[0]},
       {"k", probs.layout.shape()[1]},
       {"count", count},
       {"width", width},
       {"columns", out.layout.shape()[1]}},
      stream);
}

void permute_on(Device device, const Floats& tokens, const Integers& ids, const MutableFloats& rows,
                const UntypedView& offsets, const UntypedView& order, Stream stream) {
  gpu::Staging staging(device, {.stream = stream});
  const UntypedView own_order = staging.output(order);
  const UntypedView own_ids = staging.input(ids);
  const UntypedView own_tokens = staging.input(tokens);
  const UntypedView own_rows = staging.output(rows);
  launch_sort(Integers(own_ids), staging.output(offsets), own_order,
              temporary_picks(staging, ids.layout.size(), device),
              staging.temporary(sort_scratch_bytes(ids.layout.size(), offsets.layout.size() - 1)),
              stream);

  const Index width = rows.layout.shape()[1];
  Index first = 0;
  const gpu::Box all({own_rows}, gpu::one_axis(1));
  all.for_each_launch(
      1, gpu::runtime_for(device).limits(), gpu::kMostItems / std::max<Index>(width, 1),
      [&](const gpu::Box& box) {
        const Range part{first, first + box.items()};
        launch(
            fmt::format("gather {}", rows.element_bytes),
            [&] { return make_gather_kernel(rows.element_bytes); },
            ceil_div(part.size() * width, kThreads),
            {{"tokens", own_tokens},
             {"order", slice(own_order, 0, part)},
             {"rows", slice(own_rows, 0, part)}},
            {{"k", ids.layout.shape()[1]}, {"count", part.size() * width}, {"width", width}},
            stream);
        first = part.end;
      });
  staging.finish();
}

void unpermute_on(Device device, const Floats& rows, const Integers& order, const Floats& probs,
                  const MutableFloats& out, Stream stream) {
  gpu::Staging staging(device, {.stream = stream});
  const Index choices = order.layout.size();
  const UntypedView picks = temporary_picks(staging, choices, device);
  launch(
      "invert", [] { return make_invert_kernel(); }, ceil_div(choices, kThreads),
      {{"order", staging.input(order)}, {"picks", picks}}, {{"choices", choices}}, stream);
  launch_combine({staging.input(rows), rows.format}, picks, {staging.input(probs), probs.format},
                 {staging.output(out), out.format}, stream);
  staging.finish();
}

}  // namespace twiddle::moe
