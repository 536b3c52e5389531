#include <algorithm>
#include <string>

#include "core/backends.hpp"
#include "fringekit/core/detail/checks.hpp"
#include "fringekit/mpi.hpp"

namespace fringekit {
namespace {

void reduce_in_place(void* values, Index count, MPI_Datatype type, MPI_Op operation, MPI_Comm communicator) {
  const int status = MPI_Allreduce(MPI_IN_PLACE, values, static_cast<int>(count), type, operation, communicator);
  if (status != MPI_SUCCESS) throw Error("RankSum: MPI_Allreduce failed with code " + std::to_string(status));
}

/// All ranks come to the same verdict, so none is left waiting for one that threw.
void require_alike(Index count, bool dense, MPI_Comm communicator) {
  Index largest[] = {count, -count, dense ? 0 : 1};
  reduce_in_place(largest, 3, MPI_INT64_T, MPI_MAX, communicator);
  if (largest[0] != -largest[1]) {
    throw ShapeError("values holds " + std::to_string(-largest[1]) + " real numbers on one rank and " +
                     std::to_string(largest[0]) + " on another; expected the same on all");
  }
  if (largest[2] != 0) throw ShapeError("values has gaps between its rows on some rank; expected a dense array");
}

}  // namespace

template <Precision Real, ExecutionSpace Exec>
RankSum<Real, Exec>::RankSum(const Exec& exec, MPI_Comm communicator) : exec_(exec), communicator_(communicator) {
  if (communicator == MPI_COMM_NULL) throw InputError("RankSum: the communicator is MPI_COMM_NULL");
  buffer_ = decltype(buffer_)(Kokkos::view_alloc(Kokkos::WithoutInitializing, "fringekit::RankSum::buffer"),
                              scratch_bytes() / sizeof(Real));
}

template <Precision Real, ExecutionSpace Exec>
void RankSum<Real, Exec>::sum_numbers(Real* numbers, Index count, bool dense) {
  const detail::Region region("fringekit::RankSum::sum");
  require_alike(count, dense, communicator_);
  const auto capacity = static_cast<Index>(buffer_.size());
  for (Index first = 0; first < count; first += capacity) {
    const Index size = std::min(capacity, count - first);
    const Array<Real*, Exec> part(numbers + first, static_cast<std::size_t>(size));
    const auto staged = detail::host_view(buffer_.data(), size);
    Kokkos::deep_copy(exec_, staged, part);
    exec_.fence();
    reduce_in_place(staged.data(), size, std::is_same_v<Real, float> ? MPI_FLOAT : MPI_DOUBLE, MPI_SUM, communicator_);
    Kokkos::deep_copy(exec_, part, staged);
  }
  exec_.fence();
}

#define FRINGEKIT_INSTANTIATE(Real, Exec) template class RankSum<Real, Exec>;
FRINGEKIT_FOR_EACH_BACKEND(FRINGEKIT_INSTANTIATE)

}  // namespace fringekit
