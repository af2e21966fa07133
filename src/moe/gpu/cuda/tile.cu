// For the products with a block for each tile: their operands, the block's tile, and its store.
// One method's `multiply` follows this, and then entry.cu.

/// A gated tile has the gate's columns in its first half, and the same columns of `up` in its
/// second.
constexpr int kOutColumns = kIsGated ? kTileColumns / 2 : kTileColumns;

/// Strides count elements.
struct Product {
  const Token* tokens;
  const int* order;  ///< Null, or each row's choice, of which each token has `choices`.
  const Weight* weights;
  const int* offsets;  ///< Null for a lone expert.
  const Bias* bias;    ///< May be null.
  Out* out;
  const Weight* up;  ///< If it is gated.
  Index token_stride, token_depth_stride;
  Index expert_stride, depth_stride, column_stride;
  Index offset_stride;
  Index bias_expert_stride, bias_column_stride, bias_up_stride;
  Index out_row_stride, out_column_stride;
  int rows, experts, depth, columns, choices;
  bool has_wide_offsets;
  bool has_slot_per_row;

  /// Whatever the offsets hold, this is a row or the end. Expert `experts` has the rows left over.
  __device__ int first_row_of(int expert) const {
    if (expert > experts || offsets == nullptr) return expert > 0 ? rows : 0;
    const Index offset = integer_at(offsets, expert * offset_stride, has_wide_offsets);
    return offset < 0 ? 0 : offset < rows ? (int)offset : rows;
  }

  /// It never falls, and leaves each expert a slot for each of its tiles. So a block finds its own
  /// by bisection, and nothing has to count the tiles.
  __device__ Index first_slot_of(int expert) const {
    return has_slot_per_row ? first_row_of(expert)
                            : (Index)first_row_of(expert) / kTileRows + expert;
  }

  __device__ const Token* token_of(int row) const {
    return tokens + (order == nullptr ? row : order[row] / choices) * token_stride;
  }
};

struct Tile {
  int expert;
  int first_row;
  int rows;  ///< 0 or less if the block has nothing to do.
  int first_column;

  /// Blocks that run together share their tokens.
  __device__ explicit Tile(const Product& product) : expert(0) {
    const unsigned column_tiles = (product.columns - 1) / kOutColumns + 1;
    const Index slot = blockIdx.x / column_tiles;
    for (int last = product.experts; expert < last;) {
      const int middle = last - (last - expert) / 2;
      if (product.first_slot_of(middle) <= slot) {
        expert = middle;
      } else {
        last = middle - 1;
      }
    }
    const Index skipped =
        (slot - product.first_slot_of(expert)) * (product.has_slot_per_row ? 1 : kTileRows);
    const Index first = product.first_row_of(expert) + skipped;
    const Index left = product.first_row_of(expert + 1) - first;
    first_row = (int)first;
    rows = skipped < 0 || skipped % kTileRows != 0 || left < 0 ? 0
           : left < kTileRows                                  ? (int)left
                                                               : kTileRows;
    first_column = blockIdx.x % column_tiles * kOutColumns;
  }

  /// Rows and columns past the end repeat the last, so that loads need no branch.
  __device__ const Token* token(const Product& product, int row) const {
    return product.token_of(first_row + min(row, rows - 1));
  }
  __device__ const Weight* weights(const Product& product, int column) const {
    const Index own = first_column + min(column % kOutColumns, columns_from(product, 0) - 1);
    return (kIsGated && column >= kOutColumns ? product.up : product.weights) +
           expert * product.expert_stride + own * product.column_stride;
  }
  __device__ int columns_from(const Product& product, int column) const {
    return product.columns - first_column - column % kOutColumns;
  }
};

/// One column of a tile's results.
struct Column {
  Out* first;
  Index stride;
  float bias = 0;
  float up_bias = 0;

  __device__ Column(const Product& product, const Tile& tile, int column)
      : stride(product.out_row_stride) {
    const Index own = tile.first_column + column;
    first = product.out + tile.first_row * stride + own * product.out_column_stride;
    if (product.bias == nullptr || tile.expert >= product.experts) return;
    const Bias* const from =
        product.bias + tile.expert * product.bias_expert_stride + own * product.bias_column_stride;
    bias = widen(*from);
    if (kIsGated) up_bias = widen(from[product.bias_up_stride]);
  }

  __device__ void store(int row, float sum, float up) const {
    Out& place = first[row * stride];
    narrow(kIsGated     ? gated(sum + bias, up + up_bias)
           : kReadsGate ? gated(widen(place), sum + bias)
                        : activate(sum + bias),
           place);
  }
};
