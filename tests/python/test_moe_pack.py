"""Packed weights, against NumPy's rounding and the gguf package."""

import pickle

import gguf
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from moe_support import DTYPES, FORMATS, gaussian, transposed
from twiddle import moe


def their_type(format):
    return gguf.GGMLQuantizationType[format.upper()]


@pytest.mark.parametrize("format", FORMATS)
def test_packing_gives_the_bytes_and_the_values_of_gguf(format):
    stored = gaussian((3, 77, 352))
    stored[0, 0], stored[0, 1, :32] = 0, np.arange(32) - 15.5
    blocks = gguf.quantize(stored, their_type(format))
    values = gguf.dequantize(blocks, their_type(format)).swapaxes(1, 2)
    weights = stored.swapaxes(1, 2)
    for packed in (
        moe.pack(weights, format),
        moe.pack(weights.copy(), format, threads=3),
        moe.pack_gguf(blocks, format, stored.shape),
        pickle.loads(pickle.dumps(moe.pack_gguf(blocks.tobytes(), format, stored.shape))),
    ):
        assert (packed.shape, packed.format) == ((3, 352, 77), format)
        assert packed.to_gguf().tobytes() == blocks.tobytes()
        assert_array_equal(packed.dequantize(), values)


def test_a_tensor_from_a_gguf_file(tmp_path):
    kind = their_type("q4_0")
    writer = gguf.GGUFWriter(tmp_path / "model.gguf", "qwen3moe")
    writer.add_tensor("experts", gguf.quantize(gaussian((2, 40, 64)), kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    tensor = gguf.GGUFReader(tmp_path / "model.gguf").tensors[0]
    packed = moe.pack_gguf(tensor.data, tensor.tensor_type.name, tensor.shape[::-1])
    assert_array_equal(packed.dequantize(), gguf.dequantize(tensor.data, kind).swapaxes(1, 2))


@pytest.mark.parametrize("kind", ["f16", "bf16"])
def test_every_sixteen_bit_value_survives(kind):
    values = np.arange(2**16, dtype=np.uint16).view(DTYPES[kind]).reshape(256, 256)
    with np.errstate(invalid="ignore"):
        expected = values.astype(np.float32)
    for weights in values, transposed(values):
        packed = moe.pack(weights)
        assert packed.format == kind
        assert_array_equal(packed.dequantize(), expected)


def test_packed_weights_are_a_copy_of_their_own_size():
    weights = gaussian((2, 64, 128))
    sizes = [moe.pack(weights, format).nbytes * 32 / weights.size for format in FORMATS]
    assert sizes == [128, 64, 64, 34, 18]
    packed, expected = moe.pack(weights), weights.copy()
    weights[:] = 0
    assert_array_equal(packed.dequantize(), expected)
    assert moe.pack(packed, "q8_0").format == "q8_0"


def test_refusals():
    with pytest.raises(ValueError, match="K is 48; expected a multiple of 32 for q4_0"):
        moe.pack(np.ones((2, 48, 32)), "q4_0")
    with pytest.raises(ValueError, match=r'format is "q7_k"; expected one of: f32, f16'):
        moe.pack(np.ones((32, 32)), "q7_k")
    with pytest.raises(ValueError, match=r"weights has shape \(32,\)"):
        moe.pack(np.ones(32))
    with pytest.raises(ValueError, match="blocks has 17 bytes; expected 18"):
        moe.pack_gguf(bytes(17), "q4_0", (1, 1, 32))
    with pytest.raises((ValueError, MemoryError)):
        moe.pack_gguf(b"", "q4_0", (2**40, 2**40, 32))
    weights = np.ones((2, 64, 4), np.float32)
    for format, value in ("q8_0", np.nan), ("q4_0", 1e7), ("f16", 1e5), ("bf16", 3.4e38):
        weights[1, 40, 3] = value
        with pytest.raises(ValueError, match=rf"\(40, 3\) of expert 1 is .* {format} cannot hold"):
            moe.pack(weights, format)


def test_a_shape_that_contradicts_the_array_is_refused():
    blocks = gguf.quantize(gaussian((32, 64, 128)), their_type("q8_0"))
    values = moe.pack_gguf(blocks, "q8_0", (32, 64, 128)).dequantize()
    for same in (-1,), (32, -1), (2048, -1), (32, 64, 4, 34), (1, 32, 64, -1):
        packed = moe.pack_gguf(blocks.reshape(same), "q8_0", (32, 64, 128))
        assert_array_equal(packed.dequantize(), values)
    for array, shape in [
        (blocks, (128, 64, 32)),
        (blocks, (32, 128, 64)),
        (blocks, (64, 32, 128)),
        (blocks[0], (128, 64)),
        (gaussian((4, 64, 32)), (4, 32, 64)),
    ]:
        with pytest.raises(ValueError, match="but blocks has shape"):
            moe.pack_gguf(array, "f32" if array.dtype == "f" else "q8_0", shape)


def test_floats_of_another_format_are_refused():
    for array, format in [("f32", "f16"), ("f16", "bf16"), ("bf16", "f16"), ("f32", "q8_0")]:
        with pytest.raises(TypeError, match=f"expected bytes of {format}"):
            moe.pack_gguf(gaussian((4, 32), array), format, (4, 32))


@pytest.mark.parametrize(("format", "infinity"), [("f16", 0x7C00), ("bf16", 0x7F80)])
def test_every_half_keeps_its_bits_or_stays_a_nan(format, infinity):
    bits = np.arange(1 << 16, dtype="u2")
    back = np.frombuffer(moe.pack_gguf(bits.view("u1"), format, (256, 256)).to_gguf(), "u2")
    is_nan = bits & 0x7FFF > infinity
    assert_array_equal(back[~is_nan], bits[~is_nan])
    assert (back[is_nan] & 0x7FFF > infinity).all()
