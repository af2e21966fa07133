// The product for so few tokens that their choices seldom share an expert. Each row is multiplied
// by itself, so nothing is sorted, and memory sets the pace. A block takes a few columns of one
// row, and its threads share out their depth in runs of 16 bytes.
//
// With `kSumsChoices` a block takes those columns of all of a token's rows, and stores their
// weighted sum.

constexpr int kWarps = kThreads / 32;
constexpr int kOutColumns = kIsGated ? kTileColumns / 2 : kTileColumns;
constexpr int kRun = kTileDepth;
/// The columns of which a thread keeps a sum, and the threads that cover the tile's.
constexpr int kOwnColumns = kWeightsRunAlongDepth ? kTileColumns : kRun;
constexpr int kColumnThreads = kTileColumns / kOwnColumns;

__device__ inline void widen_word(unsigned word, const float* /*type*/, float* to) {
  to[0] = __int_as_float(word);
}
template <class Half>
__device__ inline void widen_word(unsigned word, const Half* /*type*/, float* to) {
  to[0] = widen(Half{(unsigned short)word});
  to[1] = widen(Half{(unsigned short)(word >> 16)});
}

template <class Element, int kCount>
__device__ inline void widen_run(const Element* line, unsigned start, float (&to)[kCount]) {
  constexpr int kInWord = 4 / sizeof(Element);
#pragma unroll
  for (int i = 0; i < kCount; i += 4 * kInWord) {
    const uint4 chunk = *(const uint4*)(line + start + i);
    widen_word(chunk.x, line, to + i);
    widen_word(chunk.y, line, to + i + kInWord);
    widen_word(chunk.z, line, to + i + 2 * kInWord);
    widen_word(chunk.w, line, to + i + 3 * kInWord);
  }
}

/// Strides count elements.
extern "C" __global__ void __launch_bounds__(kThreads, kResidentBlocks)
    vector_product(const Token* tokens, const int* ids, const Prob* probs, const Weight* weights,
                   const Weight* up, const Bias* bias, Out* out, int* picks, long long token_stride,
                   long long id_token_stride, long long id_stride, long long prob_token_stride,
                   long long prob_stride, long long expert_stride, long long depth_stride,
                   long long column_stride, long long bias_expert_stride,
                   long long bias_column_stride, long long bias_up_stride, long long out_row_stride,
                   long long out_column_stride, int experts, int depth, int columns, int choices,
                   int rows_per_token, int id_bytes, int has_bias, int has_picks) {
  const unsigned column_tiles = (columns - 1) / kOutColumns + 1;
  const int out_row = blockIdx.x / column_tiles;
  const int first_column = blockIdx.x % column_tiles * kOutColumns;
  const int token = kSumsChoices ? out_row : out_row / choices;
  const int first_choice = kSumsChoices ? 0 : out_row % choices;
  const int own_choices = kSumsChoices ? choices : 1;

  // Negative for an id that names no expert.
  const auto expert_of = [&](int choice) {
    const Index id = id_bytes == 0 ? 0
                                   : integer_at(ids, token * id_token_stride + choice * id_stride,
                                                id_bytes == 8);
    return id >= 0 && id < experts ? (int)id : -1;
  };
  const auto prob_of = [&](int choice) {
    return kSumsChoices ? widen(probs[token * prob_token_stride + choice * prob_stride]) : 1;
  };
  const auto row_of = [&](int choice) {
    return tokens + (token * choices + choice) / rows_per_token * token_stride;
  };
  // A gated tile has the gate's columns first. Those past the end repeat the last.
  const auto weights_of = [&](int expert, int column, int width) {
    return (kIsGated && column >= kOutColumns ? up : weights) + expert * expert_stride +
           min(first_column + column % kOutColumns, columns - width) * column_stride;
  };

  float sums[kOwnColumns] = {};
  if constexpr (kWeightsRunAlongDepth) {
    const unsigned runs = depth / kRun;
    for (unsigned item = threadIdx.x; item < own_choices * runs; item += kThreads) {
      const int choice = kSumsChoices ? item / runs : first_choice;
      const unsigned start = (kSumsChoices ? item % runs : item) * kRun;
      const int expert = expert_of(choice);
      if (expert < 0) continue;
      const float prob = prob_of(choice);
      float terms[kRun];
      widen_run(row_of(choice), start, terms);
#pragma unroll
      for (int column = 0; column < kOwnColumns; ++column) {
        float run[kRun];
        widen_run(weights_of(expert, column, 1), start, run);
        float sum = 0;
#pragma unroll
        for (int i = 0; i < kRun; ++i) sum = fmaf(terms[i], run[i], sum);
        sums[column] = fmaf(prob, sum, sums[column]);
      }
    }
  } else if (const int expert = expert_of(first_choice); expert >= 0) {
    static_assert(kWeightsRunAlongDepth || !kSumsChoices);
    const Token* const row = row_of(first_choice);
    const int column = threadIdx.x % kColumnThreads * kRun;
    const Weight* const own =
        kIsInterleaved
            ? weights + expert * expert_stride + min(2 * first_column + column, 2 * columns - kRun)
            : weights_of(expert, column, kRun);
#pragma unroll 8
    for (int term = threadIdx.x / kColumnThreads; term < depth; term += kThreads / kColumnThreads) {
      const float factor = widen(row[term]);
      float run[kRun];
      widen_run(own + term * depth_stride, 0, run);
#pragma unroll
      for (int i = 0; i < kOwnColumns; ++i) sums[i] = fmaf(factor, run[i], sums[i]);
    }
  }

  __shared__ float of_warps[kWarps][kTileColumns];
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int i = 0; i < kOwnColumns; ++i) {
#pragma unroll
    for (int gap = kColumnThreads; gap < 32; gap *= 2)
      sums[i] += __shfl_xor_sync(0xffffffff, sums[i], gap);
    if (lane < kColumnThreads) of_warps[threadIdx.x / 32][lane * kOwnColumns + i] = sums[i];
  }
  __syncthreads();

  const int column = first_column + threadIdx.x;
  if (threadIdx.x >= kOutColumns || column >= columns) return;
  float sum = 0;
  float up_sum = 0;
  for (int warp = 0; warp < kWarps; ++warp) {
    const float* const own = of_warps[warp] + threadIdx.x * (kIsInterleaved ? 2 : 1);
    sum += own[0];
    if (kIsGated) up_sum += own[kIsInterleaved ? 1 : kOutColumns];
  }
  for (int choice = first_choice; has_bias != 0 && choice < first_choice + own_choices; ++choice) {
    const int expert = expert_of(choice);
    if (expert < 0) continue;
    const Bias* const own = bias + expert * bias_expert_stride + column * bias_column_stride;
    sum = fmaf(prob_of(choice), widen(*own), sum);
    if (kIsGated) up_sum += widen(own[bias_up_stride]);
  }
  Out& place = out[out_row * out_row_stride + column * out_column_stride];
  narrow(kIsGated     ? gated(sum, up_sum)
         : kReadsGate ? gated(widen(place), sum)
                      : activate(sum),
         place);
  if (has_picks != 0 && column == 0) picks[out_row] = expert_of(first_choice) < 0 ? -1 : out_row;
}
