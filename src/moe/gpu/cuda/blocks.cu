// Widens quantised weights. The source that follows this defines
// `decode` from the format's traits.

/// The four bytes from `at` on. A column has a spare word at its end.
__device__ inline unsigned word_at(const QuantizedWord* column, unsigned at) {
  const unsigned shift = at % 4 * 8;
  return column[at / 4].bits >> shift | column[(at + 3) / 4].bits << (32 - shift) % 32;
}

__device__ inline float to_float(unsigned word) { return (float)(int)word; }
__device__ inline float as_float(unsigned bits) { return __int_as_float(bits); }
__device__ inline float from_half(unsigned bits) { return widen_f16(bits); }
__device__ inline unsigned larger(unsigned a, unsigned b) { return max((int)a, (int)b); }
__device__ inline unsigned pick(bool condition, unsigned a, unsigned b) {
  return condition ? a : b;
}

__device__ inline unsigned look_up(unsigned a, unsigned b, unsigned c, unsigned d,
                                   unsigned nibbles) {
  unsigned word = 0;
#pragma unroll
  for (int shift = 0; shift < 32; shift += 8) {
    const unsigned nibble = nibbles >> shift;
    const unsigned four = nibble & 8 ? (nibble & 4 ? d : c) : (nibble & 4 ? b : a);
    word |= (four >> nibble % 4 * 8 & 255) << shift;
  }
  return word;
}

__device__ inline float decode(const QuantizedWord* column, unsigned at, unsigned group,
                               unsigned word, unsigned byte);

/// Terms `start` on of a column, where `start` is a multiple of `kRun`. They share their scales and
/// their words, since a block is a whole number of runs.
template <int kRun>
__device__ inline void widen_run(const QuantizedWord* column, unsigned start, float (&to)[kRun]) {
  start = start / kRun * kRun;
#pragma unroll
  for (unsigned i = 0; i < kRun; ++i) {
    const unsigned term = start % kBlockTerms + i;
    to[i] = decode(column, start / kBlockTerms * kBlockBytes, term / kGroupTerms,
                   term % kGroupTerms / 4, i % 4);
  }
}

/// For plain.cu. A thread takes neighbouring terms of one column.
template <bool, int kLines, int kPitch>
__device__ inline void stage(float (&to)[kTileDepth][kPitch],
                             const QuantizedWord* const (&lines)[kLines], Index /*depth_stride*/,
                             int first, int depth) {
  constexpr int kRun = kLines * kTileDepth / kThreads;
  const int line = threadIdx.x % kLines;
  const int own = threadIdx.x / kLines * kRun;
  const bool exists = first + own < depth;
  float weights[kRun];
  widen_run(lines[line], exists ? first + own : 0, weights);
#pragma unroll
  for (int i = 0; i < kRun; ++i) to[own + i][line] = exists ? weights[i] : 0;
}
