#include "cellwise/library.hpp"

#include "api/round_log.hpp"
#include "cellwise/gemm.hpp"
#include "library/gemm.hpp"
#include "library/library.hpp"
#include "trace/recording.hpp"

namespace cellwise {
namespace detail {
namespace {

std::optional<int> optional_axis(int axis) {
  return axis == whole_array ? std::nullopt : std::optional(axis);
}

library::Operator traced(const AnyOperator& combine, Type type) {
  const auto trace = [&] {
    const Handle earlier = record(Action::scalar, type);
    const Handle later = record(Action::scalar, type);
    record(Action::output, type);
    record(Action::result, type, {combine(earlier, later)});
  };
  return [recording = trace::record(trace, {})](ir::Expr earlier, ir::Expr later) {
    return trace::lower_call(recording, *earlier.builder, {earlier, later}).front();
  };
}

}  // namespace

AnyArray sum(const AnyArray& array, int axis) {
  return library::sum(array.get(), optional_axis(axis));
}

AnyArray min(const AnyArray& array, int axis) {
  return library::min(array.get(), optional_axis(axis));
}

AnyArray max(const AnyArray& array, int axis) {
  return library::max(array.get(), optional_axis(axis));
}

AnyArray argmin(const AnyArray& array, int axis) {
  return library::argmin(array.get(), optional_axis(axis));
}

AnyArray argmax(const AnyArray& array, int axis) {
  return library::argmax(array.get(), optional_axis(axis));
}

AnyArray reduce(const AnyArray& array, int axis, Scalar identity, const AnyOperator& combine) {
  return library::reduce(array.get(), identity, traced(combine, identity.type),
                         optional_axis(axis));
}

AnyArray scan(const AnyArray& array, int axis, Scalar identity, const AnyOperator& combine) {
  return library::scan(array.get(), identity, traced(combine, identity.type), axis);
}

AnyArray cumsum(const AnyArray& array, int axis) { return library::cumsum(array.get(), axis); }

AnyArray softmax(const AnyArray& array, int axis) { return library::softmax(array.get(), axis); }

AnyArray matmul(const AnyArray& a, const AnyArray& b) { return library::matmul(a.get(), b.get()); }

AnyArray convert(const AnyArray& array, Type type) { return library::convert(array.get(), type); }

AnyArray transpose(const AnyArray& array) { return library::transpose(array.get()); }

AnyArray histogram(const AnyArray& array, std::int64_t bins, double low, double high) {
  return library::histogram(array.get(), bins, low, high);
}

AnyArray compact(const AnyArray& array, const AnyArray& keep) {
  return library::compact(array.get(), keep.get());
}

AnyArray gemm(bool transpose_a, bool transpose_b, std::int64_t m, std::int64_t n, std::int64_t k,
              double alpha, const AnyArray& a, std::int64_t lda, const AnyArray& b,
              std::int64_t ldb, double beta, const AnyArray& c, std::int64_t ldc, Device device) {
  if (RoundLog* log = RoundLog::current()) {
    for (const double factor : {alpha, beta}) log->add(Scalar::of(factor).bits);
  }
  return library::gemm({transpose_a, transpose_b, m, n, k, alpha, lda, ldb, beta, ldc}, a.get(),
                       b.get(), c.get(), device.get());
}

}  // namespace detail

void gemm(bool transpose_a, bool transpose_b, std::int64_t m, std::int64_t n, std::int64_t k,
          float alpha, const float* a, std::int64_t lda, const float* b, std::int64_t ldb,
          float beta, float* c, std::int64_t ldc, Device device) {
  library::gemm({transpose_a, transpose_b, m, n, k, alpha, lda, ldb, beta, ldc}, Type::f32, a, b, c,
                device.get());
}

void gemm(bool transpose_a, bool transpose_b, std::int64_t m, std::int64_t n, std::int64_t k,
          double alpha, const double* a, std::int64_t lda, const double* b, std::int64_t ldb,
          double beta, double* c, std::int64_t ldc, Device device) {
  library::gemm({transpose_a, transpose_b, m, n, k, alpha, lda, ldb, beta, ldc}, Type::f64, a, b, c,
                device.get());
}

}  // namespace cellwise
