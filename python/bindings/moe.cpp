#include "twiddle/moe.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"

namespace twiddle::python {
namespace {

using namespace moe;  // NOLINT(google-build-using-namespace)
using Any = const Tensor&;
using AnyWeights = const std::variant<const Packed*, const Tensor*>&;
using DeviceName = const std::optional<std::string_view>&;

/// NumPy has no bfloat16, so it may come as uint16.
MutableFloats floats(Any array) {
  const bool is_ieee =
      array.owner.dtype().code == static_cast<std::uint8_t>(nb::dlpack::dtype_code::Float);
  return {array.view, !is_ieee                        ? Format::bf16
                      : array.view.element_bytes == 2 ? Format::f16
                                                      : Format::f32};
}

std::optional<Floats> maybe_floats(const Tensor* array) {
  return array != nullptr ? std::optional<Floats>(floats(*array)) : std::nullopt;
}

Integers integers(Any array) { return Integers(array.view); }

Weights weights_of(AnyWeights weights) {
  if (weights.index() == 0) return *std::get<0>(weights);
  return {floats(*std::get<1>(weights))};
}

MaybeDevice preference(DeviceName name) { return name ? MaybeDevice(*name) : std::nullopt; }

template <class T>
nb::ndarray<nb::numpy, T> flat(const Array<T>& array) {
  return to_numpy(std::span(array.data(), array.size()), keep(array.buffer()));
}

void bind_packed(nb::module_& module) {
  nb::class_<Packed>(module, "Packed")
      .def(
          "__init__",
          [](Packed* self, Any weights, std::optional<std::string_view> format, int threads) {
            new (self) Packed(floats(weights),
                              format ? std::optional(parse_format(*format)) : std::nullopt,
                              {.threads = threads});
          },
          nb::arg(), nb::arg().none(), nb::arg(), Unlocked())
      .def_static(
          "from_gguf",
          [](const nb::ndarray<nb::ro>& bytes, std::string_view format,
             const std::vector<Index>& shape, int threads) {
            return Packed::from_gguf({static_cast<const std::byte*>(bytes.data()), bytes.nbytes()},
                                     parse_format(format), Shape(shape), {.threads = threads});
          },
          Unlocked())
      .def("to_gguf",
           [](const Packed& self) {
             const Array<std::byte> bytes = unlocked([&] { return self.to_gguf(); });
             return to_numpy(std::span(reinterpret_cast<std::uint8_t*>(bytes.data()), bytes.size()),
                             keep(bytes.buffer()));
           })
      .def("dequantize",
           [](const Packed& self) { return flat(unlocked([&] { return self.dequantize(); })); })
      .def_prop_ro("shape", [](const Packed& self) { return list_of(self.shape()); })
      .def_prop_ro("format", [](const Packed& self) { return to_string(self.format()); })
      .def_prop_ro("nbytes", [](const Packed& self) { return self.buffer().bytes(); });
}

void bind_products(nb::module_& module) {
  module.def(
      "grouped_gemm",
      [](Any tokens, AnyWeights weights, const Tensor* offsets, std::string_view activation,
         const Tensor* bias, bool may_round, Any out, int threads, std::uintptr_t stream,
         DeviceName device) {
        const GemmOptions gemm{parse_activation(activation), maybe_floats(bias),
                               may_round ? Compute::bf16 : Compute::f32};
        if (offsets == nullptr) {
          return matmul(floats(tokens), weights_of(weights), floats(out), gemm,
                        run_options(threads, stream), preference(device));
        }
        grouped_gemm(floats(tokens), weights_of(weights), integers(*offsets), floats(out), gemm,
                     run_options(threads, stream), preference(device));
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
      nb::arg(), nb::arg(), nb::arg().none(), Unlocked());

  nb::class_<Layer>(module, "ExpertLayer")
      .def(
          "__init__",
          [](Layer* self, AnyWeights gate_up, AnyWeights down, std::string_view activation,
             std::string_view device, int threads) {
            new (self) Layer(weights_of(gate_up), weights_of(down), parse_activation(activation),
                             preference_of(device, threads));
          },
          Unlocked())
      .def(
          "run",
          [](const Layer& self, Any tokens, Any ids, Any probs, Any out, int threads,
             std::uintptr_t stream) {
            self.run(floats(tokens), integers(ids), floats(probs), floats(out),
                     run_options(threads, stream));
          },
          Unlocked())
      .def_prop_ro("device", [](const Layer& self) { return to_string(self.device()); })
      .def_prop_ro("placement", &Layer::placement)
      .def_prop_ro("schedule", &Layer::schedule);
}

void bind_routing(nb::module_& module) {
  module.def(
      "route",
      [](Any logits, Any ids, Any probs, bool is_sigmoid, bool renormalize, const Tensor* bias,
         Index groups, Index top_groups, float scale, int threads, std::uintptr_t stream,
         DeviceName device) {
        route(floats(logits), typed<std::int32_t>(ids.view), typed<float>(probs.view),
              {is_sigmoid ? Scoring::sigmoid : Scoring::softmax, renormalize, maybe_floats(bias),
               groups, top_groups, scale},
              run_options(threads, stream), preference(device));
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), Unlocked());
  module.def(
      "permute",
      [](Any tokens, Any ids, Any rows, Any offsets, Any order, int threads, std::uintptr_t stream,
         DeviceName device) {
        permute(floats(tokens), integers(ids), floats(rows), typed<std::int32_t>(offsets.view),
                typed<std::int32_t>(order.view), run_options(threads, stream), preference(device));
      },
      Unlocked());
  module.def(
      "unpermute",
      [](Any rows, Any order, Any probs, Any out, int threads, std::uintptr_t stream,
         DeviceName device) {
        unpermute(floats(rows), integers(order), floats(probs), floats(out),
                  run_options(threads, stream), preference(device));
      },
      Unlocked());
}

}  // namespace

void bind_moe(nb::module_& module) {
  bind_packed(module);
  bind_products(module);
  bind_routing(module);
}

}  // namespace twiddle::python
