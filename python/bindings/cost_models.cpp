// Each result crosses as JSON, by the same names as the command prints.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <nlohmann/json.hpp>

#include "bindings.h"
#include "measure/model_json.h"

namespace twiddle::python {

void bind_cost_models(nb::module_& module) {
  using List = const std::vector<Index>&;
  module.def("gather_model", [](List shape, List y_chunks, List x_chunks, double max_ratio) {
    return measure::describe(distributed::gather_model(Shape(shape), y_chunks, x_chunks, max_ratio))
        .dump();
  });
  module.def("pencil_model",
             [](List shape, List y_chunks, List x_chunks, double max_ratio, double min_speedup) {
               return measure::describe(distributed::pencil_model(Shape(shape), y_chunks, x_chunks,
                                                                  max_ratio, min_speedup))
                   .dump();
             });
  module.def("batch_model", [](List shape, Index devices, Index max_batch,
                               std::optional<Index> z_chunk) {
    return measure::describe(distributed::batch_model(Shape(shape), devices, max_batch, z_chunk))
        .dump();
  });
  module.def("choose_split", [](List shape, int ranks) {
    return to_string(distributed::choose_split(Shape(shape), ranks));
  });
}

}  // namespace twiddle::python
