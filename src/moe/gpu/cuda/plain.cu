// The product in float32 FMAs, for any types and strides. With few rows, each thread has 32 loads
// of weights in flight, and memory sets the pace.

constexpr int kColumnThreads = 16;
constexpr int kThreadColumns = kTileColumns / kColumnThreads;
constexpr int kThreadRows = kTileRows / (kThreads / kColumnThreads);

/// Widens terms `first` on of `kLines` lines. Neighbouring threads read neighbouring elements.
template <bool kDepthIsClosest, int kLines, int kPitch, class Element>
__device__ inline void stage(float (&to)[kTileDepth][kPitch], const Element* const (&lines)[kLines],
                             Index depth_stride, int first, int depth) {
  constexpr int kRounds = kLines * kTileDepth / kThreads;
  const auto line_of = [](int i) { return kDepthIsClosest ? i / kTileDepth : i % kLines; };
  const auto term_of = [](int i) { return kDepthIsClosest ? i % kTileDepth : i / kLines; };
  float values[kRounds];
#pragma unroll
  for (int round = 0; round < kRounds; ++round) {
    const int i = round * kThreads + threadIdx.x;
    const int term = first + term_of(i);
    values[round] = term < depth ? widen(lines[line_of(i)][term * depth_stride]) : 0;
  }
#pragma unroll
  for (int round = 0; round < kRounds; ++round) {
    const int i = round * kThreads + threadIdx.x;
    to[term_of(i)][line_of(i)] = values[round];
  }
}

__device__ inline void multiply(const Product& product, const Tile& tile) {
  __shared__ const Token* rows[kTileRows];
  __shared__ const Weight* columns[kTileColumns];
  // The padding spreads a line over the banks, and leaves a thread's rows aligned for one load.
  __shared__ __align__(16) float tokens[kTileDepth][kTileRows + (kThreadRows > 1 ? 4 : 1)];
  __shared__ float weights[kTileDepth][kTileColumns + 1];

  const int thread = threadIdx.x;
  if (thread < kTileRows) rows[thread] = tile.token(product, thread);
  if (thread < kTileColumns) columns[thread] = tile.weights(product, thread);
  const int first_row = thread / kColumnThreads * kThreadRows;
  const int first_column = thread % kColumnThreads;

  float sums[kThreadRows][kThreadColumns] = {};
  for (int first = 0; first < product.depth; first += kTileDepth) {
    __syncthreads();
    stage<true>(tokens, rows, product.token_depth_stride, first, product.depth);
    stage<kWeightsRunAlongDepth>(weights, columns, product.depth_stride, first, product.depth);
    __syncthreads();
    if (first_row >= tile.rows) continue;

    float block[kThreadRows][kThreadColumns] = {};  // One running sum would lose too much.
#pragma unroll 8
    for (int term = 0; term < kTileDepth; ++term) {
#pragma unroll
      for (int j = 0; j < kThreadColumns; ++j) {
        const float weight = weights[term][first_column + j * kColumnThreads];
#pragma unroll
        for (int i = 0; i < kThreadRows; ++i)
          block[i][j] = fmaf(tokens[term][first_row + i], weight, block[i][j]);
      }
    }
#pragma unroll
    for (int i = 0; i < kThreadRows; ++i) {
#pragma unroll
      for (int j = 0; j < kThreadColumns; ++j) sums[i][j] += block[i][j];
    }
  }

  constexpr int kResults = kOutColumns / kColumnThreads;
#pragma unroll
  for (int j = 0; j < kResults; ++j) {
    const int own = first_column + j * kColumnThreads;
    if (tile.columns_from(product, own) <= 0) return;
    const Column column(product, tile, own);
#pragma unroll
    for (int i = 0; i < kThreadRows; ++i) {
      if (first_row + i < tile.rows)
        column.store(first_row + i, sums[i][j], sums[i][(j + kResults) % kThreadColumns]);
    }
  }
}
