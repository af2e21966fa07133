#include "spectral/term/gpu/evaluator.h"

#include <map>

#include <fmt/format.h>

#include "core/mutex.h"
#include "gpu/box.h"

namespace twiddle::spectral::term {
namespace {

using fft::Point;
using gpu::Float;
using gpu::Int;

std::vector<std::string> numbered(std::string_view stem) {
  std::vector<std::string> names(kMostOfEach);
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = fmt::format("{}_{}", stem, i);
  return names;
}

}  // namespace

std::string_view ArgumentNames::input(std::size_t number) {
  return once([] { return numbered("input"); })[number];
}
std::string_view ArgumentNames::result(std::size_t number) {
  return once([] { return numbered("result"); })[number];
}
std::string_view ArgumentNames::unit(std::size_t axis) {
  return once([] { return numbered("unit"); })[axis];
}

Indices indices_of(Int element, const Shape& shape) {
  Indices indices(shape.rank());
  for (int axis = shape.rank(); axis-- > 0; element = element / shape[axis])
    indices[axis] = element % shape[axis];
  return indices;
}

Int offset_in(const Layout& layout, const Indices& indices) {
  const auto rank = static_cast<int>(indices.size());
  Int sum = 0;
  for (int axis = 0; axis < rank; ++axis)
    sum = sum + indices[axis] * stride_at(layout, axis - rank);
  return sum;
}

Evaluator::Evaluator(const Problem& problem, const Request& request)
    : problem_(problem), request_(request) {
  for (std::size_t i = 0; i < request.inputs.size(); ++i) {
    const std::string name(ArgumentNames::input(i));
    inputs_.push_back(request.inputs[i].is_number ? std::nullopt : std::optional(gpu::input(name)));
    numbers_.push_back(inputs_[i] ? Point{0, 0}
                                  : Point{gpu::real_scalar(name), gpu::real_scalar(name + "_im")});
  }
  for (std::size_t i = 0; i < request.results.size(); ++i)
    results_.push_back(gpu::output(std::string(ArgumentNames::result(i))));
  for (int d = 0; d < problem.rank(); ++d)
    units_.push_back(gpu::real_scalar(std::string(ArgumentNames::unit(d))));
}

Site Evaluator::kept_mode(const Indices& places) const {
  Site site{places, places};
  for (const Axis& axis : problem_.axes) {
    Int& index = site.indices[places.size() + axis.position];
    index = select(index < axis.low(), index, index + axis.dropped());
  }
  return site;
}

gpu::Bool Evaluator::is_self_conjugate(const Site& site) const {
  const Int own = place(site, problem_.rank() - 1);
  return either(equal(own, 0), equal(2 * own, problem_.axes.back().points));
}

Point Evaluator::load_spectrum(const gpu::Floats& memory, const Site& site,
                               FunctionRef<Int(const Indices&)> offset_of) const {
  const Int own = offset_of(site.places);
  if (!problem_.is_real()) return fft::load_point(memory, own);
  Indices mirrored = site.places;
  for (const Axis& axis : problem_.axes) {
    Int& index = mirrored[mirrored.size() + axis.position];
    if (!axis.is_halved) index = (axis.kept() - index) % axis.kept();
  }
  const Int image = select(is_self_conjugate(site), offset_of(mirrored), own + 1);
  const Point mode = fft::load_point(memory, min(own, image));
  return {mode.re, select(own < image, mode.im, select(image < own, -mode.im, 0))};
}

Point Evaluator::load_input(int input, const Site& site) const {
  if (!inputs_[input]) return numbers_[input];
  const Int at = offset_in(request_.inputs[input].array.layout, site.indices);
  if (!request_.inputs[input].is_complex) return {inputs_[input]->load(at), 0};
  return fft::load_point(*inputs_[input], 2 * at);
}

Float Evaluator::wave_number(int d, const Site& site) const {
  const Axis& axis = problem_.axes[d];
  const Int own = place(site, d);
  const Int j = select(own < axis.low(), own, own - axis.kept());
  return to_real(axis.is_real ? select(equal(2 * max(j, -j), axis.size), Int(0), j) : j) *
         units_[d];
}

std::vector<Point> Evaluator::evaluate(const Code& code, const Site& site,
                                       FunctionRef<Point(int)> carried) const {
  std::vector<Float> values;
  std::map<std::pair<Kind, int>, Point> loaded;
  const auto sum_of = [&](const Sum& sum) {
    return add_up(form_of(sum), [&](int i) { return values[sum[i / 2].factors[i % 2]]; });
  };
  const auto value_of = [&](const Instruction& x) -> Float {
    switch (x.kind) {
      case Kind::constant: return x.number;
      case Kind::wave_number: return wave_number(x.index, site);
      case Kind::multiplicity: return select(is_self_conjugate(site), Float(1), 2);
      case Kind::sum: return sum_of(x.sum);
      case Kind::reciprocal: return 1 / sum_of(x.sum);
      case Kind::reciprocal_or_zero: {
        const Float divisor = sum_of(x.sum);
        const double least = problem_.is_double ? std::numeric_limits<double>::min()
                                                : std::numeric_limits<float>::min();
        return select(gpu::larger(divisor, -divisor) < least, Float(0), 1 / divisor);
      }
      case Kind::input:
      case Kind::carried: break;
    }
    const auto [known, is_new] = loaded.try_emplace({x.kind, x.index});
    if (is_new)
      known->second = x.kind == Kind::input ? load_input(x.index, site) : carried(x.index);
    return x.part == 0 ? known->second.re : known->second.im;
  };
  for (const Instruction& instruction : code.instructions) values.push_back(value_of(instruction));
  std::vector<Point> outputs;
  outputs.reserve(code.outputs.size());
  for (const auto& [re, im] : code.outputs) outputs.push_back({sum_of(re), sum_of(im)});
  return outputs;
}

void Evaluator::store_result(std::size_t number, const Indices& indices, const Point& value,
                             int parts) const {
  const gpu::Floats& result = results_[number];
  const Int at = parts * offset_in(request_.results[number].layout, indices);
  const auto put = [&](const Point& point) {
    parts == 1 ? result.store(at, point.re) : fft::store_point(result, at, point);
  };
  const Point own = scaled(value, scale_);
  when(
      accumulates_,
      [&] { put(own + (parts == 1 ? Point{result.load(at), 0} : fft::load_point(result, at))); },
      [&] { put(own); });
}

void Evaluator::clear_results(const Indices& indices) const {
  when(
      accumulates_, [] {},
      [&] {
        for (std::size_t i = 0; i < results_.size(); ++i)
          fft::store_point(results_[i], 2 * offset_in(request_.results[i].layout, indices), {0, 0});
      });
}

void describe(const Problem& problem, const Request& request, gpu::Arguments& arguments) {
  arguments.add({{"scale", request.update.scale}, {"accumulates", request.update.accumulate}});
  for (std::size_t i = 0; const Input& input : request.inputs) {
    const std::string_view name = ArgumentNames::input(i++);
    !input.is_number
        ? arguments.add({{name, gpu::memory_of(input.array)}})
        : arguments.add({{name, input.number.real()}, {{name, "_im"}, input.number.imag()}});
  }
  for (std::size_t i = 0; const UntypedView& result : request.results)
    arguments.add({{ArgumentNames::result(i++), gpu::memory_of(result)}});
  for (std::size_t d = 0; const Axis& axis : problem.axes)
    arguments.add(
        {{ArgumentNames::unit(d++), std::ldexp(axis.lowest_wave_number(), -axis.exponent())}});
}

}  // namespace twiddle::spectral::term
