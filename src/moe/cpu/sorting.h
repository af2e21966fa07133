// Between tokens and their rows, which are sorted by expert.
#pragma once

#include <span>

#include "moe/cpu/matrix.h"

namespace twiddle::moe {

/// A stable counting sort of the choices of `count` tokens from `first` on. It fills `offsets`,
/// and gives `rows` the row of each choice. Choices that name no expert come after the last offset.
void sort_by_expert(const Integers& ids, Index first, Index count, std::span<Index> offsets,
                    std::span<Index> rows);

void permute_on_cpu(const Floats& tokens, const Integers& ids, const MutableFloats& rows,
                    const View<std::int32_t>& offsets, const View<std::int32_t>& order,
                    int threads);

/// Sums the rows of each token from `first` on, with their weights. `picks` holds the row of each
/// choice, and any row from `live_rows` on is left out.
void combine(const Matrix& rows, Index live_rows, std::span<const Index> picks, const Floats& probs,
             Index first, Index count, const MutableFloats& out, int threads);

}  // namespace twiddle::moe
