// C++'s way to write a formula.
#include <bit>
#include <map>

#include <fmt/format.h>

#include "core/check.h"
#include "spectral/term/formula.h"

namespace twiddle::spectral {
namespace term {

struct Tree {
  Node node;
  std::shared_ptr<const Tree> a = nullptr;
  std::shared_ptr<const Tree> b = nullptr;
};

namespace {

Expression grown(Tree tree) { return Expression(std::make_shared<const Tree>(std::move(tree))); }

Expression input_leaf(Step step, int input) {
  require_in_range("an input's number", input, 0, kMostOfEach - 1);
  return grown({{step, input}});
}

class Flattener {
 public:
  int add(const Tree& tree) {
    if (const auto known = visited_.find(&tree); known != visited_.end()) return known->second;
    Node node = tree.node;
    if (tree.a) node.a = add(*tree.a);
    if (tree.b) node.b = add(*tree.b);
    const auto [place, is_new] = places_.try_emplace(
        {node.step, node.a, node.b, std::bit_cast<Bits>(node.number)}, std::ssize(formula.nodes));
    if (is_new) formula.nodes.push_back(node);
    const bool names_input = node.step == Step::field || node.step == Step::coefficient;
    while (names_input && std::ssize(formula.names) <= node.a)
      formula.names.push_back(fmt::format("input {}", formula.names.size()));
    return visited_[&tree] = place->second;
  }

  Formula formula;

 private:
  using Bits = std::array<std::uint64_t, 2>;

  std::map<const Tree*, int> visited_;
  std::map<std::tuple<Step, int, int, Bits>, int> places_;
};

}  // namespace

Formula formula_of(const std::vector<Expression>& results, const std::vector<Expression>& watched) {
  Flattener flat;
  for (const Expression& result : results) flat.formula.results.push_back(flat.add(*result.tree()));
  for (const Expression& value : watched) flat.formula.watched.push_back(flat.add(*value.tree()));
  return flat.formula;
}

}  // namespace term

using term::grown;
using term::Step;

Expression::Expression(std::complex<double> number)
    : Expression(grown({{.step = Step::constant, .number = number}})) {}

Expression field(int input) { return term::input_leaf(Step::field, input); }
Expression coefficient(int input) { return term::input_leaf(Step::coefficient, input); }
Expression derivative(int axis) { return grown({{Step::derivative, axis}}); }
Expression to_space(const Expression& modes) { return grown({{Step::to_space}, modes.tree()}); }
Expression to_modes(const Expression& values) { return grown({{Step::to_modes}, values.tree()}); }
Expression operator-(const Expression& a) { return grown({{Step::negate}, a.tree()}); }
Expression conj(const Expression& a) { return grown({{Step::conjugate}, a.tree()}); }

Expression operator+(const Expression& a, const Expression& b) {
  return grown({{Step::add}, a.tree(), b.tree()});
}
Expression operator-(const Expression& a, const Expression& b) {
  return grown({{Step::subtract}, a.tree(), b.tree()});
}
Expression operator*(const Expression& a, const Expression& b) {
  return grown({{Step::multiply}, a.tree(), b.tree()});
}
Expression operator/(const Expression& a, const Expression& b) {
  return grown({{Step::divide}, a.tree(), b.tree()});
}

}  // namespace twiddle::spectral
