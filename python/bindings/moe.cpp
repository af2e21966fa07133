#include "twiddle/moe.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "moe/arguments.h"

namespace twiddle::python {
namespace {

using namespace moe;  // NOLINT(google-build-using-namespace)
using Host = const nb::ndarray<nb::ro>&;
using MaybeHost = const std::optional<nb::ndarray<nb::ro>>&;
using AnyWeights = const std::variant<const Packed*, nb::ndarray<nb::ro>>&;

/// NumPy has no bfloat16, so it comes as uint16.
MutableFloats floats(Host array) {
  const Format format = array.dtype() == nb::dtype<std::uint16_t>() ? Format::bf16
                        : array.itemsize() == 2                     ? Format::f16
                                                                    : Format::f32;
  return {view_of(array), format};
}

std::optional<Floats> maybe_floats(MaybeHost array) {
  return array ? std::optional<Floats>(floats(*array)) : std::nullopt;
}

Integers integers(Host array) { return Integers(view_of(array)); }

Weights weights_of(AnyWeights weights) {
  if (weights.index() == 0) return *std::get<0>(weights);
  return {floats(std::get<1>(weights))};
}

template <class T>
nb::ndarray<nb::numpy, T> flat(const Array<T>& array) {
  return to_numpy(std::span(array.data(), array.size()), keep(array.buffer()));
}

template <class Work>
auto unlocked(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

using Unlocked = nb::call_guard<nb::gil_scoped_release>;

void bind_packed(nb::module_& module) {
  nb::class_<Packed>(module, "Packed")
      .def(
          "__init__",
          [](Packed* self, Host weights, std::optional<std::string_view> format, int threads) {
            new (self) Packed(floats(weights),
                              format ? std::optional(parse_format(*format)) : std::nullopt,
                              {.threads = threads});
          },
          nb::arg(), nb::arg().none(), nb::arg(), Unlocked())
      .def_static(
          "from_gguf",
          [](Host bytes, std::string_view format, const std::vector<Index>& shape, int threads) {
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
      .def_prop_ro(
          "shape",
          [](const Packed& self) { return std::vector(self.shape().begin(), self.shape().end()); })
      .def_prop_ro("format", [](const Packed& self) { return to_string(self.format()); })
      .def_prop_ro("nbytes", [](const Packed& self) { return self.buffer().bytes(); });
}

void bind_products(nb::module_& module) {
  module.def("place_experts", [](std::string_view device) { place_experts(device); });
  module.def(
      "grouped_gemm",
      [](Host tokens, AnyWeights weights, MaybeHost offsets, std::string_view activation,
         MaybeHost bias, bool may_round, Host out, int threads) {
        const GemmOptions gemm{parse_activation(activation), maybe_floats(bias),
                               may_round ? Compute::bf16 : Compute::f32};
        if (!offsets) {
          return matmul(floats(tokens), weights_of(weights), floats(out), gemm,
                        {.threads = threads});
        }
        grouped_gemm(floats(tokens), weights_of(weights), integers(*offsets), floats(out), gemm,
                     {.threads = threads});
      },
      nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
      nb::arg(), Unlocked());

  nb::class_<Layer>(module, "ExpertLayer")
      .def("__init__",
           [](Layer* self, AnyWeights gate_up, AnyWeights down, std::string_view activation,
              std::string_view device) {
             new (self)
                 Layer(weights_of(gate_up), weights_of(down), parse_activation(activation), device);
           })
      .def(
          "run",
          [](const Layer& self, Host tokens, Host ids, Host probs, Host out, int threads) {
            self.run(floats(tokens), integers(ids), floats(probs), floats(out),
                     {.threads = threads});
          },
          Unlocked())
      .def_prop_ro("device", [](const Layer& self) { return to_string(self.device()); })
      .def_prop_ro("placement", &Layer::placement)
      .def_prop_ro("schedule", &Layer::schedule);
}

void bind_routing(nb::module_& module) {
  module.def(
      "route",
      [](Host logits, Host ids, Host probs, bool is_sigmoid, bool renormalize, MaybeHost bias,
         Index groups, Index top_groups, float scale, int threads) {
        route(floats(logits), typed<std::int32_t>(view_of(ids)), typed<float>(view_of(probs)),
              {is_sigmoid ? Scoring::sigmoid : Scoring::softmax, renormalize, maybe_floats(bias),
               groups, top_groups, scale},
              {.threads = threads});
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
      nb::arg(), nb::arg(), Unlocked());
  module.def(
      "permute",
      [](Host tokens, Host ids, Host rows, Host offsets, Host order, int threads) {
        permute(floats(tokens), integers(ids), floats(rows), typed<std::int32_t>(view_of(offsets)),
                typed<std::int32_t>(view_of(order)), {.threads = threads});
      },
      Unlocked());
  module.def(
      "unpermute",
      [](Host rows, Host order, Host probs, Host out, int threads) {
        unpermute(floats(rows), integers(order), floats(probs), floats(out), {.threads = threads});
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
