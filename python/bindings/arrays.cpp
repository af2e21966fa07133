#include "arrays.h"

#include "core/check.h"
#include "core/memory.h"
#include "core/mutex.h"
#include "core/os.h"
#include "gpu/copy.h"
#include "gpu/runtime.h"
#include "op/work.h"

namespace twiddle::python {
namespace {

// DLPack's numbers.
constexpr int kCpu = 1, kCuda = 2, kCudaManaged = 13, kWebGpu = 15;

Device device_of(int type, int index) {
  if (type == kCpu) return Device::cpu();
  if (type == kCuda || type == kCudaManaged) return Device::cuda(index);
  require(type == kWebGpu, "an array is on DLPack device type {}; expected the CPU or CUDA", type);
  return Device::webgpu(index);
}

int type_of(Device device) {
  return device.is_cpu() ? kCpu : device.kind == DeviceKind::cuda ? kCuda : kWebGpu;
}

using Code = nb::dlpack::dtype_code;

constexpr nb::dlpack::dtype element_of(Code code, std::uint8_t bits) {
  return {static_cast<std::uint8_t>(code), bits, 1};
}

struct DtypeInfo {
  const char* name;
  std::string_view buffer_format;
  nb::dlpack::dtype element;
};

/// In the order of `Dtype`.
constexpr std::array<DtypeInfo, 8> kDtypes = {{{"float32", "f", element_of(Code::Float, 32)},
                                               {"float64", "d", element_of(Code::Float, 64)},
                                               {"complex64", "Zf", element_of(Code::Complex, 64)},
                                               {"complex128", "Zd", element_of(Code::Complex, 128)},
                                               {"float16", "e", element_of(Code::Float, 16)},
                                               {"bfloat16", "", element_of(Code::Bfloat, 16)},
                                               {"int32", "i", element_of(Code::Int, 32)},
                                               {"int64", "l", element_of(Code::Int, 64)}}};

/// NumPy's objects and our names, which are never freed. Importing the module must not need NumPy.
struct Known {
  nb::handle ndarray;
  std::array<nb::handle, kDtypes.size()> dtypes;
  std::array<nb::handle, kDtypes.size()> names;
};

const Known& known() {
  return once([] {
    const nb::module_ numpy = nb::module_::import_("numpy");
    Known all{nb::object(numpy.attr("ndarray")).release(), {}, {}};
    for (std::size_t i = 0; const DtypeInfo& info : kDtypes) {
      all.dtypes.at(i) =
          numpy.attr("dtype")(info.buffer_format.empty() ? "uint16" : info.name).release();
      all.names.at(i++) = PyUnicode_InternFromString(info.name);
    }
    return all;
  });
}

bool is_aligned(const Tensor& tensor) {
  const bool is_complex = tensor.element.code == static_cast<std::uint8_t>(Code::Complex);
  return std::bit_cast<std::uintptr_t>(tensor.view.data) %
             (tensor.view.element_bytes / (is_complex ? 2 : 1)) ==
         0;
}

/// Such as "float32".
nb::str type_name(const Tensor& tensor) {
  const auto* const found = std::ranges::find(kDtypes, tensor.element, &DtypeInfo::element);
  if (found != kDtypes.end()) return nb::borrow<nb::str>(known().names.at(found - kDtypes.begin()));
  constexpr std::array kFamilies = {"int", "uint", "float", "opaque", "bfloat", "complex"};
  const auto [code, bits, lanes] = tensor.element;
  if (code == static_cast<std::uint8_t>(Code::Bool)) return nb::str("bool");
  return nb::str((code < kFamilies.size() ? fmt::format("{}{}", kFamilies.at(code), bits)
                                          : fmt::format("DLPack type {} of width {}", code, bits))
                     .c_str());
}

/// CuPy divides a negative stride in bytes as if it were unsigned. Multiplying back restores its
/// sign.
Strides strides_of(const nb::ndarray<nb::ro>& array) {
  const auto size = static_cast<Index>(std::max<std::size_t>(array.itemsize(), 1));
  Strides strides;
  for (const Index stride : std::span(array.stride_ptr(), array.ndim())) {
    strides.push_back(static_cast<Index>(static_cast<std::uint64_t>(stride) * size) / size);
  }
  return strides;
}

/// On a GPU, for work on `stream` alone. Its elements have a size, but no type that means anything.
Tensor temporary(const std::vector<Index>& extents, Index element_bytes, std::string_view name,
                 std::uintptr_t stream) {
  const Device device = Device::parse(name);
  const Layout layout{Shape(extents)};
  const auto memory = gpu::runtime_for(device).allocate_temporary(
      checked_product(layout.size(), element_bytes), stream_of(stream));
  return {keep(memory), {memory.get(), layout, element_bytes, device}, {}};
}

UntypedView view_of(const nb::ndarray<nb::ro>& array) {
  return {static_cast<std::byte*>(const_cast<void*>(array.data())),
          {Shape(std::span(array.shape_ptr(), array.ndim())), strides_of(array)},
          static_cast<Index>(array.itemsize()),
          device_of(array.device_type(), array.device_id())};
}

void require_stored(std::string_view name, const UntypedView& view, Index room) {
  if (view.layout.size() > 0 &&
      (view.data == nullptr || offset_range(view.layout).end * view.element_bytes > room))
    reject("{} has shape {}, but its storage has been freed", name, to_string(view.layout.shape()));
}

nb::any numpy_view(std::string_view name, const nb::ndarray<>& array, Index room) {
  require_stored(name, view_of(nb::ndarray<nb::ro>(array)), room);
  return nb::borrow<nb::any>(
      nb::cast(nb::ndarray<nb::numpy>(array), nb::rv_policy::reference));  // It holds the capsule.
}

/// Lends a `Buffer` in host memory to NumPy, which keeps it alive.
int lend(PyObject* self, Py_buffer* view, int flags) {
  const Buffer& buffer = *nb::inst_ptr<Buffer>(self);
  if (!buffer.device().is_cpu()) {
    PyErr_SetString(PyExc_BufferError, "the buffer is on a GPU");
    return -1;
  }
  return PyBuffer_FillInfo(view, self, buffer.data(), buffer.bytes(), 0, flags);
}

const std::array<PyType_Slot, 2> kBufferSlots{
    {{Py_bf_getbuffer, reinterpret_cast<void*>(lend)}, {0, nullptr}}};

}  // namespace

nb::handle name_of(Dtype dtype) { return known().names.at(static_cast<std::size_t>(dtype)); }

/// The buffer protocol is several times quicker than DLPack, which takes longer than a short call.
std::optional<Tensor> Tensor::of_numpy(nb::handle array, bool to_write) {
  if (!array.type().is(known().ndarray)) return std::nullopt;
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  const std::unique_ptr<Py_buffer, decltype(&PyBuffer_Release)> held(&buffer, PyBuffer_Release);
  const auto* const found =
      std::ranges::find(kDtypes, std::string_view(buffer.format), &DtypeInfo::buffer_format);
  if (found == kDtypes.end() || (to_write && buffer.readonly != 0)) return std::nullopt;
  Shape shape;
  for (const Index extent : std::span(buffer.shape, buffer.ndim)) shape.push_back(extent);
  Strides strides;
  for (const Index bytes : std::span(buffer.strides, buffer.ndim)) {
    if (bytes % buffer.itemsize != 0) return std::nullopt;
    strides.push_back(bytes / buffer.itemsize);
  }
  Tensor tensor{
      nb::borrow(array),
      {static_cast<std::byte*>(buffer.buf), {shape, strides}, buffer.itemsize, Device::cpu()},
      found->element};
  return is_aligned(tensor) ? std::optional(std::move(tensor)) : std::nullopt;
}

Tensor Tensor::of_dlpack(nb::handle array) {
  nb::ndarray<nb::ro> imported;
  if (!nb::try_cast(array, imported, /*convert=*/false))
    throw nb::type_error("expected an array of numbers");
  return {keep(imported), view_of(imported), imported.dtype()};
}

std::optional<Tensor> Tensor::of_host(std::string_view name, nb::handle capsule, Index room) {
  Tensor tensor = of_dlpack(capsule);
  require_stored(name, tensor.view, room);
  return is_aligned(tensor) ? std::optional(std::move(tensor)) : std::nullopt;
}

Tensor Tensor::empty(const Shape& shape, Dtype dtype) {
  const auto number = static_cast<std::size_t>(dtype);
  const nb::dlpack::dtype element = kDtypes.at(number).element;
  const Index element_bytes = element.bits / 8;
  if (elements_of(shape) * static_cast<double>(element_bytes) >= 0x1p63)
    fail(ErrorKind::out_of_memory, "cannot allocate an array of shape {}", to_string(shape));
  Buffer buffer(shape.elements(), element_bytes, Device::cpu());
  const UntypedView view(buffer.data(), Layout(shape), element_bytes, Device::cpu());
  return {known().ndarray(tuple_of(shape), known().dtypes.at(number), std::move(buffer)), view,
          element};
}

Dtype Tensor::dtype() const {
  return static_cast<Dtype>(std::ranges::find(kDtypes, element, &DtypeInfo::element) -
                            kDtypes.begin());
}

const Binder kArraysBinder([](nb::module_& module) {
  module.def("numpy_view", numpy_view);
  module.def("host_tensor", Tensor::of_host);
  // For another library's fresh memory. Faulting it in by small pages costs as much as a kernel.
  module.def("prefer_huge_pages", [](std::uintptr_t address, Index bytes) {
    os::prefer_huge_pages(std::bit_cast<void*>(address), bytes);
  });

  nb::class_<Tensor>(module, "Tensor")
      .def("__init__",
           [](Tensor* self, nb::handle array) {
             std::optional<Tensor> plain = Tensor::of_numpy(array);
             new (self) Tensor(plain ? std::move(*plain) : Tensor::of_dlpack(array));
           })
      .def("as_bfloat16",
           [](Tensor bits) {
             bits.element = element_of(Code::Bfloat, 16);
             return bits;
           })
      .def("on",
           [](Tensor tensor, std::string_view device) {
             tensor.view.device = Device::parse(device);
             return tensor;
           })
      .def_prop_ro("address",
                   [](const Tensor& self) { return std::bit_cast<std::uintptr_t>(self.view.data); })
      .def_prop_ro("shape", [](const Tensor& self) { return tuple_of(self.shape()); })
      .def_prop_ro("dtype", type_name)
      .def_prop_ro("device", [](const Tensor& self) { return to_string(self.view.device); })
      .def_static("temporary", temporary)
      .def("part",
           [](Tensor part, Index index) {
             part.view = gpu::part_of_elements(part.view, part.view.element_bytes / 2, index);
             return part;
           })
      .def("collides_with",
           [](const Tensor& self, const Tensor& other) {
             return may_overlap(self.view, other.view) && !is_same_view(self.view, other.view);
           })
      .def(
          "copy_to",
          [](const Tensor& self, const Tensor& to) { copy_untyped(self.view, to.view, {}); },
          Unlocked());

  nb::class_<Buffer>(module, "Buffer", nb::type_slots(kBufferSlots.data()))
      .def(
          "__init__",
          [](Buffer* self, Index bytes, std::string_view device) {
            new (self) Buffer(bytes, 1, Device::parse(device));
          },
          Unlocked())
      .def_prop_ro("device", [](const Buffer& self) { return to_string(self.device()); })
      .def_prop_ro("dlpack_device",
                   [](const Buffer& self) {
                     return nb::make_tuple(type_of(self.device()), self.device().index);
                   })
      .def("dlpack", [](const Buffer& self, const std::vector<std::size_t>& shape,
                        const std::vector<Index>& strides, std::uint8_t code, std::uint8_t bits) {
        return nb::ndarray<>(self.data(), shape.size(), shape.data(), keep(self), strides.data(),
                             {code, bits, 1}, type_of(self.device()), self.device().index);
      });
});

}  // namespace twiddle::python
