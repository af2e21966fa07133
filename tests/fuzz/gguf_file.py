"""Usage: gguf_file.py CORPUS [libFuzzer's options]. Fuzzes the reader of GGUF's headers."""

import sys
import tempfile
from pathlib import Path

import atheris
import gguf
import numpy as np

from twiddle.integrations.transformers import _gguf_file


def write_example(path):
    writer = gguf.GGUFWriter(path, "olmoe")
    writer.add_custom_alignment(16)
    writer.add_uint16("split.count", 1)
    writer.add_array("words", ["a", "bc"])
    writer.add_array("numbers", [1.5, 2.5])
    writer.add_tensor("plain", np.ones((2, 3), "f"))
    writer.add_tensor("blocks", np.ones((2, 1, 34), "B"), raw_dtype=gguf.GGMLQuantizationType.Q8_0)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def use(path, contents):
    path.write_bytes(contents)
    try:
        tensors = _gguf_file.read_gguf(path)[1]
    except ValueError as error:
        if str(path) not in str(error):
            raise
        return
    for tensor in tensors.values():
        assert tensor.read(0, tensor.rows).size == tensor.rows * tensor.row_bytes


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    write_example(Path(sys.argv[1]) / "example")
    for function in (_gguf_file.read_gguf, *vars(_gguf_file._Header).values()):
        if hasattr(function, "__code__"):
            atheris.instrument_func(function)
    with tempfile.TemporaryDirectory() as folder:
        atheris.Setup(sys.argv, lambda contents: use(Path(folder) / "a.gguf", contents))
        atheris.Fuzz()
