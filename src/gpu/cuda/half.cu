// float16 and bfloat16, held as their bits. Narrowing rounds to nearest, with ties to even.

#ifdef __CUDA_ARCH__  // Otherwise this is the test double, which has its own.
__device__ inline float widen_f16(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

__device__ inline unsigned short narrow_f16(float value) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
#endif

__device__ inline float widen_bf16(unsigned short bits) { return __int_as_float(bits << 16); }

__device__ inline unsigned short narrow_bf16(float value) {
  const unsigned wide = __float_as_int(value);
  return value != value ? 0x7fff : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
}
