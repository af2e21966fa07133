// One handler for all of JAX's calls. It lends XLA's buffers to `twiddle._adapter.xla.serve`.
#include <atomic>

#include "arrays.h"
#include "xla_api.h"

namespace twiddle::python {
namespace {

constinit nb::handle server;
/// A thread that asks for the GIL of an interpreter that is closing never comes back.
constinit std::atomic<bool> is_closed = false;
constinit std::atomic<int> calls_under_way = 0;

/// XLA's number for its type, its address and its shape.
nb::tuple describe(const xla::Buffer& buffer) {
  return nb::make_tuple(buffer.type, std::bit_cast<std::uintptr_t>(buffer.data),
                        tuple_of(Shape(std::span(buffer.extents, buffer.rank))));
}

/// What went wrong, if anything did.
std::string serve(const xla::CallFrame& frame, const std::string& device, void* stream) {
  const auto& text = *static_cast<const xla::Text*>(frame.attributes.values[0]);
  const nb::gil_scoped_acquire held;
  try {
    nb::list buffers;
    for (const xla::Buffers* some : {&frame.results, &frame.arguments}) {
      for (const xla::Buffer* buffer : std::span(some->all, some->count))
        buffers.append(describe(*buffer));
    }
    server(std::string_view(text.data, text.length), buffers, device,
           std::bit_cast<std::uintptr_t>(stream));
    return {};
  } catch (const nb::python_error& error) {
    return nb::repr(error.value()).c_str();
  } catch (const std::exception& error) {
    return error.what();
  }
}

template <bool kIsCuda>
xla::Error* handle(xla::CallFrame* frame) {
  const xla::Api& api = *frame->api;
  if (frame->extensions != nullptr && frame->extensions->type == xla::Extension::kMetadata) {
    // A minor version only adds to the interface, so any will do.
    auto& metadata = *static_cast<xla::MetadataExtension*>(frame->extensions)->metadata;
    metadata.version = {{}, xla::kMajorVersion, api.version.minor};
    metadata.traits = 0;
    return nullptr;
  }
  xla::Query<void*> stream{{}, frame->context, nullptr};
  xla::Query<std::int32_t> device{{}, frame->context, 0};
  if (kIsCuda) {
    if (xla::Error* const error = api.get_stream(&stream)) return error;
    if (xla::Error* const error = api.get_device(&device)) return error;
  }
  ++calls_under_way;
  const std::string fault =
      is_closed ? "Python is exiting"
                : serve(*frame, to_string(kIsCuda ? Device::cuda(device.answer) : Device::cpu()),
                        stream.answer);
  --calls_under_way;
  calls_under_way.notify_all();
  xla::NewError error{{}, fault.c_str(), xla::NewError::kInvalidArgument};
  return fault.empty() ? nullptr : api.create_error(&error);
}

const Binder kXlaBinder([](nb::module_& module) {
  module.def("xla_handlers", [](nb::handle function) {
    server = function.inc_ref();
    return nb::make_tuple(nb::capsule(reinterpret_cast<void*>(handle<false>)),
                          nb::capsule(reinterpret_cast<void*>(handle<true>)));
  });
  module.def(
      "close_xla_handlers",
      [] {
        is_closed = true;
        while (const int count = calls_under_way) calls_under_way.wait(count);
      },
      Unlocked());
  module.def("memory_at", [](std::uintptr_t address, Index bytes) {
    return nb::steal<nb::any>(
        PyMemoryView_FromMemory(std::bit_cast<char*>(address), bytes, PyBUF_WRITE));
  });
});

}  // namespace
}  // namespace twiddle::python
