// Points without smearing as the product (J B) J^H, with a row for each station and feed. The factors are copied a
// few hundred sources at a time, which bounds both the scratch and the length of the library's sums.

#include "correlate/algorithms.hpp"

#include <KokkosBlas3_gemm.hpp>

namespace fringekit::detail {
namespace {

/// Column-major and unmanaged, which is what Kokkos Kernels hands to a vendor's BLAS.
template <class Element, class Exec>
using Factor = Kokkos::View<Element**, Kokkos::LayoutLeft, Kokkos::Device<Exec, typename Exec::memory_space>,
                            Kokkos::MemoryTraits<Kokkos::Unmanaged>>;

template <class Real, int Order, class Exec>
void multiply(const Exec& exec, const Pass<Real>& pass, Complex<Real>* scratch) {
  using Element = Complex<Real>;
  const Index rows = Index{pass.stations} * Order;
  const Factor<Element, Exec> product(scratch, rows, rows);
  for (int first = 0; first < pass.sources; first += gemm_sources) {
    const int count = std::min(gemm_sources, pass.sources - first);
    const Factor<Element, Exec> weighted(product.data() + product.size(), count * Order, rows);
    const Factor<Element, Exec> plain(weighted.data() + weighted.size(), count * Order, rows);
    Kokkos::parallel_for(
        "fringekit::Correlator::gemm_pack", Range<Exec>(exec, 0, Index{pass.stations} * count),
        KOKKOS_LAMBDA(Index item) {
          const auto station = static_cast<int>(item / count);
          const auto source = static_cast<int>(item % count);
          const auto jones = load_jones<Order>(pass, station, first + source);
          auto bright = jones;
          Brightness<Real, Order>::of(pass, first + source).apply(bright.at);
          for (int k = 0; k < Order * Order; ++k) {
            plain(source * Order + k % Order, station * Order + k / Order) = Element(jones[2 * k], jones[2 * k + 1]);
            weighted(source * Order + k % Order, station * Order + k / Order) =
                Element(bright[2 * k], bright[2 * k + 1]);
          }
        });
    KokkosBlas::gemm(exec, "C", "N", Element(1), plain, weighted, Element(first == 0 ? 0 : 1), product);
  }
  Kokkos::parallel_for(
      "fringekit::Correlator::gemm_unpack", Range<Exec>(exec, 0, pass.pairs), KOKKOS_LAMBDA(Index pair) {
        const StationPair stations = baseline_stations(pair, pass.stations);
        for (int k = 0; k < Order * Order; ++k) {
          pass.parts[pair * Order * Order + k] =
              product(stations.q * Order + k % Order, stations.p * Order + k / Order);
        }
      });
}

}  // namespace

template <class Real, class Exec>
PartCounts sum_by_gemm(const Exec& exec, const Pass<Real>& pass, Complex<Real>* scratch) {
  if (pass.order == 1) {
    multiply<Real, 1>(exec, pass, scratch);
  } else {
    multiply<Real, 2>(exec, pass, scratch);
  }
  return {};
}

#define FRINGEKIT_INSTANTIATE(Real, Exec) \
  template PartCounts sum_by_gemm(const Exec&, const Pass<Real>&, Complex<Real>*);
FRINGEKIT_FOR_EACH_BACKEND(FRINGEKIT_INSTANTIATE)

}  // namespace fringekit::detail
