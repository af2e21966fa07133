// What every product shares: its types of number, and its activation.
//
// `make_gemm_kernel` puts a variant's types and constants before this, and one method after it.

using Index = long long;

struct Float16 {
  unsigned short bits;
};
struct BFloat16 {
  unsigned short bits;
};
struct QuantizedWord {
  unsigned bits;
};

__device__ inline float widen(float value) { return value; }
__device__ inline float widen(Float16 value) { return widen_f16(value.bits); }
__device__ inline float widen(BFloat16 value) { return widen_bf16(value.bits); }

__device__ inline void narrow(float value, float& to) { to = value; }
__device__ inline void narrow(float value, Float16& to) { to.bits = narrow_f16(value); }
__device__ inline void narrow(float value, BFloat16& to) { to.bits = narrow_bf16(value); }

/// One of 32 or of 64 bits.
__device__ inline Index integer_at(const int* integers, Index at, bool is_wide) {
  return is_wide ? ((const Index*)integers)[at] : integers[at];
}

__device__ inline float activate(float x) {
  if (kActivation == kRelu) return x < 0 ? 0 : x;
  if (kActivation == kRelu2) return x < 0 ? 0 : x * x;
  if (kActivation == kSilu) return __fdividef(x, 1 + expf(-kAlpha * x));
  if (kActivation == kGelu) return 0.5f * x * erfcf(-0.70710678f * x);
  if (kActivation == kGeluTanh)
    return __fdividef(x, 1 + expf(x * fmaf(x * x, -0.071354816f, -1.5957691f)));
  return x;
}

__device__ inline float capped(float x, bool applies = true) {
  return applies && kHasLimit && x > kLimit ? kLimit : x;
}

__device__ inline float gated(float gate, float up) {
  return capped(activate(capped(gate, !kClampsActivation)), kClampsActivation) *
         (capped(-capped(-up)) + kBeta);
}
