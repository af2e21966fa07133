// The product on tensor cores, for 16-bit weights. A ring of stages in shared memory is filled by
// asynchronous copies, while the warps multiply the oldest.

constexpr int kWarpRows = kTileRows < 64 ? kTileRows : 64;
constexpr int kColumnWarps = kThreads / 32 / (kTileRows / kWarpRows);
constexpr int kWarpColumns = kTileColumns / kColumnWarps;

/// What one copy moves, and one row of `load_matrices`.
constexpr int kChunk = 8;

/// One operand's part of a stage: `kLines` lines of `kWidth` neighbours in memory.
template <int kLines, int kWidth>
struct Panel {
  static constexpr int kChunks = kWidth / kChunk;
  static constexpr int kLinesPerRound = kThreads / kChunks;
  static constexpr int kRounds = kLines / kLinesPerRound;

  uint4 chunks[kLines * kChunks];

  /// Lines are shuffled within themselves, so that a chunk of any eight covers all the banks.
  __device__ uint4* at(int line, int chunk) {
    constexpr int kShuffled = kChunks < 8 ? kChunks : 8;
    return &chunks[line * kChunks + (chunk ^ line / (8 / kShuffled) % kShuffled)];
  }

  /// The thread's chunk of each round.
  __device__ static int own_line(int round) {
    return round * kLinesPerRound + threadIdx.x / kChunks;
  }
  __device__ static int own_chunk() { return threadIdx.x % kChunks; }
};

using TokenPanel = Panel<kTileRows, kTileDepth>;
using WeightPanel = Panel<kWeightsRunAlongDepth ? kTileColumns : kTileDepth,
                          kWeightsRunAlongDepth ? kTileDepth : kTileColumns>;

union Shared {
  struct {
    TokenPanel tokens;
    WeightPanel weights;
  } stages[kStages];
  float sums[kWarpRows][kTileColumns + 8];
};
static_assert(sizeof(Shared) <= kSharedBytes);

__device__ inline unsigned bits_of(Weight value) { return value.bits; }
__device__ inline unsigned bits_of(float value) { return narrow_bf16(value); }

/// `count` elements and then zeros. An operand that is not aligned goes through registers.
template <bool kIsAligned, class Element>
__device__ inline void fill(uint4* to, const Element* from, Index stride, int count) {
  if constexpr (kIsAligned) {
    copy_async(to, from, 2 * count);
  } else {
    unsigned words[kChunk / 2] = {};
#pragma unroll
    for (int i = 0; i < kChunk; ++i)
      words[i / 2] |= (i < count ? bits_of(from[i * stride]) : 0) << i % 2 * 16;
    *to = uint4{words[0], words[1], words[2], words[3]};
  }
}

__device__ inline int up_to_a_chunk(int count) { return max(min(count, kChunk), 0); }

/// Where each of a thread's chunks comes from.
struct Feed {
  const Token* rows[TokenPanel::kRounds];
  const Weight* columns[kWeightsRunAlongDepth ? WeightPanel::kRounds : 1];
  int column_count;

  __device__ Feed(const Product& product, const Tile& tile) {
#pragma unroll
    for (int round = 0; round < TokenPanel::kRounds; ++round)
      rows[round] = tile.token(product, TokenPanel::own_line(round));
    if constexpr (kWeightsRunAlongDepth) {
#pragma unroll
      for (int round = 0; round < WeightPanel::kRounds; ++round)
        columns[round] = tile.weights(product, WeightPanel::own_line(round));
    } else {
      const int column = WeightPanel::own_chunk() * kChunk;
      column_count = up_to_a_chunk(tile.columns_from(product, column));
      columns[0] = tile.weights(product, column_count > 0 ? column : 0);
    }
  }

  /// A chunk that lies past the end keeps the address of term 0, and reads nothing.
  __device__ void start(const Product& product, int first, TokenPanel& tokens,
                        WeightPanel& weights) const {
    const int chunk = TokenPanel::own_chunk();
    const int count = up_to_a_chunk(product.depth - first - chunk * kChunk);
    const Index term = count > 0 ? first + chunk * kChunk : 0;
    const Index token_step = kTokensAreAligned ? 1 : product.token_depth_stride;
#pragma unroll
    for (int round = 0; round < TokenPanel::kRounds; ++round)
      fill<kTokensAreAligned>(tokens.at(TokenPanel::own_line(round), chunk),
                              rows[round] + term * token_step, token_step, count);

#pragma unroll
    for (int round = 0; round < WeightPanel::kRounds; ++round) {
      const int line = WeightPanel::own_line(round);
      uint4* const to = weights.at(line, WeightPanel::own_chunk());
      if constexpr (kWeightsRunAlongDepth) {
        const Index step = kWeightsAreAligned ? 1 : product.depth_stride;
        fill<kWeightsAreAligned>(to, columns[round] + term * step, step, count);
      } else {
        const bool exists = line < product.depth - first;
        fill<kWeightsAreAligned>(to,
                                 columns[0] + (exists ? first + line : 0) * product.depth_stride,
                                 product.column_stride, exists ? column_count : 0);
      }
    }
  }
};

/// A warp's part of the tile, as matrices of 16 by 8.
struct Warp {
  int lane = threadIdx.x % 32;
  int first_row = threadIdx.x / 32 / kColumnWarps * kWarpRows;
  int first_column = threadIdx.x / 32 % kColumnWarps * kWarpColumns;
  float sums[kWarpRows / 16][kWarpColumns / 8][4] = {};

  __device__ void multiply(TokenPanel& tokens, WeightPanel& weights) {
#pragma unroll
    for (int term = 0; term < kTileDepth; term += 16) {
      unsigned a[kWarpRows / 16][4];
#pragma unroll
      for (int i = 0; i < kWarpRows / 16; ++i)
        load_matrices<false>(a[i],
                             tokens.at(first_row + 16 * i + lane % 16, term / kChunk + lane / 16));
#pragma unroll
      for (int j = 0; j < kWarpColumns / 8; j += 2) {
        const int column = first_column + 8 * j;
        unsigned b[4];
        load_matrices<!kWeightsRunAlongDepth>(
            b, kWeightsRunAlongDepth
                   ? weights.at(column + lane / 16 * 8 + lane % 8, term / kChunk + lane / 8 % 2)
                   : weights.at(term + lane % 16, column / kChunk + lane / 16));
#pragma unroll
        for (int i = 0; i < kWarpRows / 16; ++i) {
          multiply_matrices<kWeightsAreBFloat16>(sums[i][j], a[i], b[0], b[1]);
          multiply_matrices<kWeightsAreBFloat16>(sums[i][j + 1], a[i], b[2], b[3]);
        }
      }
    }
  }

  __device__ void hand_over(Shared& shared) const {
#pragma unroll
    for (int i = 0; i < kWarpRows / 8; ++i) {
#pragma unroll
      for (int j = 0; j < kWarpColumns / 8; ++j) {
        const float* const pair = &sums[i / 2][j][i % 2 * 2];
        *(float2*)&shared.sums[8 * i + lane / 4][first_column + 8 * j + lane % 4 * 2] =
            float2{pair[0], pair[1]};
      }
    }
  }
};

__device__ inline void multiply(const Product& product, const Tile& tile) {
  extern __shared__ __align__(16) char memory[];
  Shared& shared = *(Shared*)memory;
  const Feed feed(product, tile);
  const int steps = (product.depth + (kTileDepth - 1)) / kTileDepth;
  Warp warp;
  for (int step = 1 - kStages; step < steps; ++step) {
    wait_for_copies<kStages - 2>();
    __syncthreads();  // Every part of this step has landed, and no warp still reads the one before.
    if (const int ahead = step + kStages - 1; ahead < steps)
      feed.start(product, ahead * kTileDepth, shared.stages[ahead % kStages].tokens,
                 shared.stages[ahead % kStages].weights);
    commit_copies();
    if (step >= 0 && warp.first_row < tile.rows)
      warp.multiply(shared.stages[step % kStages].tokens, shared.stages[step % kStages].weights);
  }

  // The sums go through shared memory, so that a thread has one column and a warp's stores
  // coalesce.
  const int own = threadIdx.x % kOutColumns;
  const bool has_column = tile.columns_from(product, own) > 0;
  const Column column(product, tile, has_column ? own : 0);
  for (int first = 0; first < tile.rows; first += kWarpRows) {
    __syncthreads();
    if (warp.first_row == first) warp.hand_over(shared);
    __syncthreads();
    const int rows = has_column ? min(tile.rows - first, kWarpRows) : 0;
#pragma unroll 4
    for (int row = threadIdx.x / kOutColumns; row < rows; row += kThreads / kOutColumns)
      column.store(first + row, shared.sums[row][own],
                   shared.sums[row][(own + kOutColumns) % kTileColumns]);
  }
}
