#include "spectral/term/formula.h"

#include <fmt/format.h>

#include "core/check.h"

namespace twiddle::spectral::term {
namespace {

bool is_arithmetic(Step step) { return step >= Step::add && step <= Step::conjugate; }
bool is_binary(Step step) { return step >= Step::add && step <= Step::divide; }
bool is_input(Step step) { return step == Step::field || step == Step::coefficient; }

void require_few(std::string_view what, std::size_t count) {
  require(count <= kMostOfEach, "the term has {} {}; expected at most {}", count, what,
          kMostOfEach);
}

void require_sound(const Formula& formula, int axes) {
  require_few("inputs", formula.names.size());
  require_few("results", formula.results.size());
  require_few("watched values", formula.watched.size());
  for (Index i = 0; const Node& node : formula.nodes) {
    if (node.step == Step::derivative) require_in_range("a derivative's axis", node.a, 0, axes - 1);
    if (is_input(node.step))
      require_in_range("an input's number", node.a, 0, std::ssize(formula.names) - 1);
    if (node.step >= Step::add) require_in_range("an operand", node.a, 0, i - 1);
    if (is_binary(node.step)) require_in_range("an operand", node.b, 0, i - 1);
    ++i;
  }
  for (const auto* roots : {&formula.results, &formula.watched}) {
    for (const int root : *roots)
      require_in_range("a result", root, 0, std::ssize(formula.nodes) - 1);
  }
}

/// The nodes of one kind among those that are reached.
std::vector<int> nodes_that(const Formula& formula, const std::vector<bool>& reached, Step step) {
  std::vector<int> found;
  for (int i = 0; i < std::ssize(reached); ++i) {
    if (reached[i] && formula.nodes[i].step == step) found.push_back(i);
  }
  return found;
}

InputSet inputs_among(const Formula& formula, const std::vector<bool>& reached) {
  InputSet inputs;
  for (std::size_t i = 0; i < reached.size(); ++i) {
    if (reached[i] && is_input(formula.nodes[i].step)) inputs.set(formula.nodes[i].a);
  }
  return inputs;
}

/// What an expression is made of.
enum class Matter { zero, factors, modes, values };

Matter matter_of(const Node& node, const std::vector<Matter>& earlier) {
  using enum Matter;
  const Matter a = node.step >= Step::add ? earlier[node.a] : zero;
  const Matter b = is_binary(node.step) ? earlier[node.b] : zero;
  switch (node.step) {
    case Step::constant: return node.number == 0.0 ? zero : factors;
    case Step::derivative:
    case Step::multiplicity:
    case Step::coefficient: return factors;
    case Step::field:
    case Step::to_modes: return modes;
    case Step::add:
    case Step::subtract:
      require(std::min(a, b) != factors || std::max(a, b) != modes,
              "a {} of modes and a number, a coefficient or a derivative is not linear; take it in "
              "physical space",
              node.step == Step::add ? "sum" : "difference");
      break;
    case Step::multiply:
      require(a != modes || b != modes,
              "a product of modes with modes is not linear; take it in physical space, or make one "
              "of them a coefficient");
      break;
    case Step::divide:
      require(b != modes, "a division by modes is not linear");
      require(b != values, "a division by values is not a polynomial");
      break;
    case Step::negate: break;
    case Step::conjugate:
      require(a != modes, "the conjugate of modes is not linear; take it in physical space");
      break;
    case Step::to_space:
      require(a != factors, "to_space is given no field; expected something linear in the fields");
      return values;
  }
  return std::max(a, b);
}

}  // namespace

std::vector<bool> reach(const Formula& formula, const std::vector<int>& roots) {
  std::vector<bool> reached(formula.nodes.size());
  for (const int root : roots) reached[root] = true;
  for (std::size_t i = reached.size(); i-- > 0;) {
    const Node& node = formula.nodes[i];
    if (reached[i] && is_arithmetic(node.step)) reached[node.a] = true;
    if (reached[i] && is_binary(node.step)) reached[node.b] = true;
  }
  return reached;
}

std::vector<int> operands_of(const Formula& formula, const std::vector<int>& nodes) {
  std::vector<int> operands = nodes;
  for (int& node : operands) node = formula.nodes[node].a;
  return operands;
}

Stages::Stages(const Formula& formula, int axes) {
  require_sound(formula, axes);
  const auto forbid = [&](const std::vector<bool>& reached, Step step, std::string_view why) {
    require(nodes_that(formula, reached, step).empty(), "{}", why);
  };
  const std::vector<bool> stores =
      reach(formula, formula.ends_in_space ? std::vector<int>() : formula.results);
  forbid(stores, Step::to_space,
         "a result has values in physical space; put them through to_modes");
  products = nodes_that(formula, stores, Step::to_modes);

  std::vector<int> roots = formula.ends_in_space ? formula.results : operands_of(formula, products);
  roots.insert(roots.end(), formula.watched.begin(), formula.watched.end());
  const std::vector<bool> physical = reach(formula, roots);
  forbid(physical, Step::field, "a field is used in physical space; put it through to_space");
  forbid(physical, Step::derivative,
         "a derivative is used in physical space; apply it before to_space or after to_modes");
  forbid(physical, Step::multiplicity, "a multiplier is used in physical space");
  forbid(physical, Step::to_modes, "the result of to_modes is used in physical space");
  values = nodes_that(formula, physical, Step::to_space);
  require_few("values in physical space", values.size());
  require_few("products", products.size());

  among_points = inputs_among(formula, physical);
  among_modes = inputs_among(formula, stores);
  for (const int value : values) {
    const std::vector<bool> loads = reach(formula, {formula.nodes[value].a});
    forbid(loads, Step::to_space, "to_space is given values that are in physical space already");
    forbid(loads, Step::to_modes,
           "to_space is given the result of to_modes; a term goes to physical space and back once");
    among_modes |= sources.emplace_back(inputs_among(formula, loads));
  }
  for (const Node& node : formula.nodes) {
    if (node.step == Step::field) fields.set(node.a);
  }
}

void require_form(const Formula& formula) {
  std::vector<Matter> matters;
  matters.reserve(formula.nodes.size());
  for (const Node& node : formula.nodes) matters.push_back(matter_of(node, matters));
  require(!formula.results.empty(), "the term has no result; expected at least one");
  for (const int result : formula.results)
    require(matters[result] != Matter::factors, "a result has neither a field nor to_modes in it");
}

int degree_of(const Formula& formula) {
  constexpr int kPastAnyGrid = 1 << 24;
  std::vector<int> degrees;
  int highest = 0;
  for (const Node& node : formula.nodes) {
    const int a = is_arithmetic(node.step) ? degrees[node.a] : node.step == Step::to_space ? 1 : 0;
    const int b = is_binary(node.step) ? degrees[node.b] : 0;
    degrees.push_back(node.step == Step::multiply ? std::min(a + b, kPastAnyGrid) : std::max(a, b));
    if (node.step == Step::to_modes) highest = std::max(highest, degrees[node.a]);
  }
  return highest;
}

}  // namespace twiddle::spectral::term
