// Each row of a correction is a small regression of its own. They share one banded Gram matrix.
#include <cmath>
#include <numeric>

#include "core/check.h"
#include "learned/eager.h"

namespace twiddle::learned {
namespace {

/// Solves `matrix` x = `values` in place, by Cholesky's method on the lower triangle. An unknown
/// that the ones before it leave with no evidence of its own becomes zero.
void solve(std::vector<double>& matrix, std::vector<double>& values) {
  constexpr double kLeastPivot = 1e-9;
  const Index size = std::ssize(values);
  const auto row = [&](Index i) { return matrix.data() + i * size; };
  const auto dot = [](const double* a, const double* b, Index count) {
    return std::transform_reduce(a, a + count, b, 0.0);
  };
  // The diagonal keeps the inverses of the pivots.
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < i; ++j) row(i)[j] = (row(i)[j] - dot(row(i), row(j), j)) * row(j)[j];
    const double pivot = row(i)[i] - dot(row(i), row(i), i);
    row(i)[i] = pivot > kLeastPivot * row(i)[i] ? 1 / std::sqrt(pivot) : 0;
    values[i] = (values[i] - dot(row(i), values.data(), i)) * row(i)[i];
  }
  for (Index i = size; i-- > 0;) {
    values[i] *= row(i)[i];
    for (Index j = 0; j < i; ++j) values[j] -= row(i)[j] * values[i];
  }
}

/// Weighted sums over frames. The inputs have `radius` zeros before them, so row i starts at i.
class Moments {
 public:
  Moments(Index rows, Index radius)
      : rows_(rows),
        radius_(radius),
        inputs_(rows + 2 * width_),
        means_(rows + width_),
        gram_((rows + width_) * width_),
        with_errors_(rows * (width_ + 1)) {}

  void add(std::span<const double> masked, std::span<const double> errors, double weight) {
    std::copy_n(masked.begin(), std::min<Index>(std::ssize(masked), rows_ + radius_),
                &inputs_[radius_]);
    const auto add_run = [&](double* sums, Index first, double factor) {
      for (Index t = 0; t < width_; ++t) sums[t] += factor * inputs_[first + t];
    };
    total_ += weight;
    for (Index i = 0; i < rows_ + width_; ++i) {
      means_[i] += weight * inputs_[i];
      add_run(&gram_[i * width_], i, weight * inputs_[i]);
    }
    for (Index i = 0; i < rows_; ++i) {
      add_run(&with_errors_[i * (width_ + 1)], i, weight * errors[i]);
      with_errors_[i * (width_ + 1) + width_] += weight * errors[i];
    }
  }

  /// The change in a row's weights, and then in its bias, that best cancels its errors. Taps
  /// nearer the middle come first, so they are the ones that are kept.
  std::vector<double> change_in(Index row) const {
    const Index size = width_ + 1;
    const auto tap = [&](Index i) { return radius_ + (i % 2 == 0 ? i / 2 : -(i + 1) / 2); };
    std::vector<double> matrix(size * size);
    std::vector<double> values(size);
    for (Index i = 0; i < width_; ++i) {
      for (Index j = 0; j <= i; ++j) {
        matrix[i * size + j] =
            gram_[(row + std::min(tap(i), tap(j))) * width_ + std::abs(tap(i) - tap(j))];
      }
      matrix[width_ * size + i] = means_[row + tap(i)];
      values[i] = with_errors_[row * size + tap(i)];
    }
    matrix.back() = total_;
    values.back() = with_errors_[row * size + width_];
    solve(matrix, values);

    std::vector<double> change = values;
    for (Index i = 0; i < width_; ++i) change[tap(i)] = values[i];
    return change;
  }

 private:
  Index rows_;
  Index radius_;
  Index width_ = 2 * radius_ + 1;
  std::vector<double> inputs_;
  double total_ = 0;
  std::vector<double> means_;
  std::vector<double> gram_;  // [i][d] is for inputs i and i + d.
  std::vector<double> with_errors_;
};

}  // namespace

void fit_correction(Model& model, const View<const float>& frames, Target target,
                    const std::function<void(Index, Index)>& progress) {
  model.validate();
  require(model.options.correction != CorrectionKind::identity,
          "there is nothing to fit: the correction is the identity");
  const Frames dense(model.options, frames);
  dense.for_training();

  Model fitted = model;
  Correction& correction = correction_of(fitted, path_of(target));
  const Index rows = target == Target::mel ? model.options.n_fft + 2 : 2 * model.options.n_fft;
  Eager student(model, path_of(target), /*takes_log_mel=*/false);
  Eager teacher = Eager::teacher(model, target, /*takes_log_mel=*/false);
  Moments moments(rows, model.options.radius);
  std::vector<double> errors(rows);
  for (Index frame = 0; frame < dense.count(); ++frame) {
    if (progress && frame % 64 == 0) progress(frame, dense.count() + rows);
    const std::span<const double> wanted = teacher.forward(dense[frame]);
    std::ranges::transform(wanted, student.forward(dense[frame]), errors.begin(), std::minus());
    const double energy = std::transform_reduce(wanted.begin(), wanted.end(), wanted.begin(), 0.0);
    // The floor keeps digital silence from outweighing every sound.
    moments.add(student.masked(), errors, target == Target::mel ? 1 / (energy + 1e-6) : 1);
  }

  float* weight = correction.weights.data();
  for (Index row = 0; row < rows; ++row) {
    if (progress) progress(dense.count() + row, dense.count() + rows);
    const std::vector<double> change = moments.change_in(row);
    for (const double step : std::span(change).first(change.size() - 1))
      *weight++ += static_cast<float>(step);
    correction.bias[row] += static_cast<float>(change.back());
  }
  fitted.validate();
  if (target != Target::mel || loss(fitted, frames, target) <= loss(model, frames, target))
    model = std::move(fitted);
}

}  // namespace twiddle::learned
