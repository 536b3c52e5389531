#pragma once

// Everything in fringekit::mpi: what the kernels need to share a job between the ranks of a communicator.

#include <mpi.h>

#include <type_traits>

#include "fringekit/core/error.hpp"
#include "fringekit/core/views.hpp"

namespace fringekit {

/// Adds up the ranks' visibilities, images or grids. It stages them through a host buffer of its own, so calls allocate
/// nothing and MPI need not reach a GPU's memory. The last bits of a sum depend on MPI's order of additions.
template <Precision Real, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class RankSum {
 public:
  /// `communicator` stays the caller's, and must outlive the last call. Throws InputError for MPI_COMM_NULL.
  RankSum(const Exec& exec, MPI_Comm communicator);

  RankSum(RankSum&&) noexcept = default;
  RankSum& operator=(RankSum&&) noexcept = default;

  /// The host memory that such a plan holds.
  static constexpr Index scratch_bytes() { return Index{8} << 20; }

  /// Sets `values`, an Array of `Real` or `Complex<Real>`, to its sum over the ranks, which all make this call. It
  /// waits for the instance. Throws ShapeError on every rank if their sizes differ or one's array has gaps.
  template <class View>
  void sum(const View& values) {
    using Value = typename View::value_type;
    static_assert(ArrayView<View, Exec, static_cast<int>(View::traits::dimension::rank)> &&
                      (std::is_same_v<Value, Real> || std::is_same_v<Value, Complex<Real>>),
                  "fringekit: RankSum takes a writable C-order array of the plan's precision, in its memory");
    sum_numbers(reinterpret_cast<Real*>(values.data()), static_cast<Index>(values.size()) * NumberTraits<Value>::parts,
                values.size() == 0 || values.span_is_contiguous());
  }

 private:
  void sum_numbers(Real* numbers, Index count, bool dense);

  Exec exec_;
  MPI_Comm communicator_;
  Kokkos::View<Real*, Kokkos::LayoutRight, Kokkos::HostSpace> buffer_;
};

}  // namespace fringekit
