#include "ir/layers/products.h"

#include <algorithm>
#include <cctype>
#include <string>

#include "ir/layers/elementwise.h"
#include "ir/text.h"

namespace graphc::layers {
namespace {

// An array with a label on each axis. Letters are their own labels, and the axes of an ellipsis
// count up to -1.
struct Term {
  Value value;
  Dims labels;

  int64_t AxisOf(int64_t label) const { return std::ranges::find(labels, label) - labels.begin(); }
  void Drop(int64_t axis) { labels.erase(labels.begin() + axis); }
};

// Keeps the diagonal of axes with one label, and sums away the labels that are not `needed`.
Term Narrow(Term term, const Dims& needed) {
  for (int64_t axis = term.value.rank() - 1; axis >= 0; --axis) {
    const int64_t first = term.AxisOf(term.labels[axis]);
    if (first == axis && Contains(needed, term.labels[axis])) continue;
    if (first != axis) {
      const auto iota = [&](int64_t along) {
        return term.value.builder().Iota(Type::kS32, term.value.dims(), along);
      };
      term.value = Select(Eq(iota(first), iota(axis)), term.value, 0);
    }
    term.value = ReduceSum(term.value, {axis});
    term.Drop(axis);
  }
  return term;
}

// An axis of extent 1 that broadcasts against `other` is as good as none.
void DropBroadcastAxes(Term& term, const Term& other) {
  for (int64_t axis = term.value.rank() - 1; axis >= 0; --axis) {
    const int64_t label = term.labels[axis];
    if (term.value.dim(axis) != 1 || !Contains(other.labels, label)) continue;
    if (other.value.dim(other.AxisOf(label)) == 1) continue;
    term.value = Reshape(term.value, Pick(term.value.dims(), OtherAxes(term.value.rank(), {axis})));
    term.Drop(axis);
  }
}

Term Contract(Term lhs, Term rhs, const Dims& needed, std::optional<Type> type) {
  DropBroadcastAxes(lhs, rhs);
  DropBroadcastAxes(rhs, lhs);
  lhs = Narrow(lhs, Concat(needed, rhs.labels));
  rhs = Narrow(rhs, Concat(needed, lhs.labels));
  DotAttrs attrs;
  for (int64_t label : lhs.labels) {
    if (!Contains(rhs.labels, label)) continue;
    const bool is_batch = Contains(needed, label);
    (is_batch ? attrs.lhs_batch : attrs.lhs_contracting).push_back(lhs.AxisOf(label));
    (is_batch ? attrs.rhs_batch : attrs.rhs_contracting).push_back(rhs.AxisOf(label));
  }
  Dims labels = Pick(lhs.labels, attrs.lhs_batch);
  for (int64_t label : Concat(lhs.labels, rhs.labels)) {
    if (Contains(lhs.labels, label) != Contains(rhs.labels, label)) labels.push_back(label);
  }
  return {Dot(lhs.value, rhs.value, attrs, type), labels};
}

Value Arrange(const Term& term, const Dims& labels) {
  Dims order;
  for (int64_t label : labels) order.push_back(term.AxisOf(label));
  return Transpose(term.value, order);
}

Dims Ellipsis(int64_t rank) {
  Dims labels = Axes(std::max<int64_t>(rank, 0));
  for (int64_t& label : labels) label -= rank;
  return labels;
}

Dims ParseLabels(std::string_view text, int64_t ellipsis_rank) {
  Dims labels;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i).starts_with("...")) {
      labels = Concat(labels, Ellipsis(ellipsis_rank));
      i += 2;
    } else if (std::isalpha(static_cast<unsigned char>(text[i])) != 0) {
      labels.push_back(text[i]);
    } else if (text[i] != ' ') {
      throw Error(Cat("'", text, "' is not a term of an einsum"));
    }
  }
  return labels;
}

std::vector<Term> ParseTerms(std::string_view text, const Values& operands) {
  if (std::ranges::count(text, ',') + 1 != std::ssize(operands)) {
    throw Error(Cat("'", text, "' does not have a term for each of ", operands.size(), " inputs"));
  }
  std::vector<Term> terms;
  for (const Value& operand : operands) {
    const std::string_view term = text.substr(0, text.find(','));
    text.remove_prefix(std::min(term.size() + 1, text.size()));
    const Dims labels = ParseLabels(term, operand.rank() - std::ssize(ParseLabels(term, 0)));
    if (std::ssize(labels) != operand.rank()) {
      throw Error(Cat("'", term, "' does not name the axes of ", operand.shape()));
    }
    terms.push_back({operand, labels});
  }
  return terms;
}

}  // namespace

Value BatchMatMul(Value lhs, Value rhs, std::optional<Type> type) {
  if (lhs.rank() == 0 || rhs.rank() == 0 || lhs.dim(-1) != rhs.dim(rhs.rank() > 1 ? -2 : 0)) {
    throw Error(Cat("cannot multiply ", lhs.shape(), " by ", rhs.shape()));
  }
  const Dims rows = lhs.rank() > 1 ? Dims{'m'} : Dims{};
  const Dims columns = rhs.rank() > 1 ? Dims{'n'} : Dims{};
  const Dims result = Concat(Ellipsis(std::max(lhs.rank(), rhs.rank()) - 2), Concat(rows, columns));
  const Term left{lhs, Concat(Ellipsis(lhs.rank() - 2), Concat(rows, {'k'}))};
  const Term right{rhs, Concat(Ellipsis(rhs.rank() - 2), Concat({'k'}, columns))};
  return Arrange(Contract(left, right, result, type), result);
}

Value Dense(Value x, Value weights, std::optional<Type> type) {
  return Dot(x, weights, {.lhs_contracting = {x.rank() - 1}, .rhs_contracting = {1}}, type);
}

Value SpreadOverDot(Value sums, const DotAttrs& attrs, bool is_rhs, const Dims& dot_dims) {
  const Dims& batch = is_rhs ? attrs.rhs_batch : attrs.lhs_batch;
  const Dims& summed = is_rhs ? attrs.rhs_contracting : attrs.lhs_contracting;
  int64_t next_free = std::ssize(batch) + (is_rhs ? std::ssize(dot_dims) - sums.rank() : 0);
  Dims axes;
  for (const int64_t axis : OtherAxes(sums.rank() + std::ssize(summed), summed)) {
    const auto found = std::ranges::find(batch, axis);
    axes.push_back(found == batch.end() ? next_free++ : found - batch.begin());
  }
  return BroadcastInDim(sums, dot_dims, axes);
}

Value Einsum(std::string_view equation, const Values& operands) {
  const size_t arrow = equation.find("->");
  const std::vector<Term> terms = ParseTerms(equation.substr(0, arrow), operands);
  Dims all;
  for (const Term& term : terms) all = Concat(all, term.labels);
  const int64_t ellipsis_rank = -std::ranges::min(Concat(all, {0}));
  Dims result = Ellipsis(ellipsis_rank);
  for (int64_t label = 'A'; label <= 'z'; ++label) {
    if (std::ranges::count(all, label) == 1) result.push_back(label);
  }
  if (arrow != std::string_view::npos) {
    result = ParseLabels(equation.substr(arrow + 2), ellipsis_rank);
  }

  Term product = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) {
    Dims needed = result;
    for (size_t later = i + 1; later < terms.size(); ++later) {
      needed = Concat(needed, terms[later].labels);
    }
    product = Contract(product, terms[i], needed, std::nullopt);
  }
  return Arrange(Narrow(product, result), result);
}

}  // namespace graphc::layers
