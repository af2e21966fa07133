// float16 and bfloat16, held as their bits and two to a word. Narrowing rounds to nearest, with ties
// to even. The built-in conversions promise neither that nor subnormals.

fn short_in(word: u32, index: i32) -> i32 { return i32((word >> u32((index & 1) * 16)) & 0xffff); }

// Another thread may be writing the other half, so a store is an atomic AND and then an atomic OR.
fn in_word(bits: i32, index: i32) -> u32 { return u32(bits) << u32((index & 1) * 16); }

const BIAS_GAP = (127 - 15) << 23;

fn widen_f16(bits: i32) -> f32 {
  let size = bits & 0x7fff;
  let normal = (size << 13) + select(BIAS_GAP, 2 * BIAS_GAP, size >= 0x7c00);
  let wide = select(normal, bitcast<i32>(f32(size) * 0x1p-24f), size < 0x400);
  return bitcast<f32>(wide | ((bits & 0x8000) << 16));
}

fn narrow_f16(value: f32) -> i32 {
  let wide = bitcast<i32>(value);
  let size = wide & 0x7fffffff;
  var bits = min((min(size, 0x7f800000) - BIAS_GAP + 0xfff + ((size >> 13) & 1)) >> 13, 0x7c00);
  if size < 0x38800000 { bits = i32(round(abs(value) * 0x1p24f)); }
  if size > 0x7f800000 { bits = 0x7e00; }
  return ((wide >> 16) & 0x8000) | bits;
}

fn widen_bf16(bits: i32) -> f32 { return bitcast<f32>(bits << 16); }

fn narrow_bf16(value: f32) -> i32 {
  let wide = bitcast<u32>(value);
  let rounded = (wide + 0x7fff + ((wide >> 16) & 1)) >> 16;
  return select(i32(rounded), 0x7fff, (wide & 0x7fffffff) > 0x7f800000);
}

