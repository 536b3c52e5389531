#include "imaging/clean/peak_list.hpp"

#include <algorithm>

namespace fringekit::detail {
namespace {

constexpr int histogram_bins = 2048;

/// A longer list makes each step slower, but needs fewer of the FFTs that follow a pass. Those cost a CPU far more.
template <class Exec>
BandLayout list_layout(const CleanShape& shape) {
  return {static_cast<int>(shape.bands), is_host<Exec> ? std::clamp<Index>(16 * shape.size, 4096, 32'768) : 8192};
}

/// Sorts the candidates above a threshold into bins of equal width, up to the peak.
template <class Real>
struct Binning {
  Real threshold;
  Real range;

  /// It is -1 for a pixel that is not above the threshold.
  KOKKOS_INLINE_FUNCTION int bin(Real strength) const {
    const Real excess = strength - threshold;
    if (!(excess > 0)) return -1;
    return excess < range ? static_cast<int>(excess / range * (histogram_bins - 1)) : histogram_bins - 1;
  }
};

}  // namespace

template <class Real, class Exec>
PeakList<Real, Exec>::PeakList(const Exec& exec, const CleanShape& shape)
    : exec_(exec),
      size_(static_cast<int>(shape.size)),
      layout_(list_layout<Exec>(shape)),
      pixels_(allocate<ListedPixel*>(exec, "fringekit::Cleaner::list", layout_.pixels)),
      residual_(allocate<Real*>(exec, "fringekit::Cleaner::list_residual", layout_.size())),
      flux_(allocate<Real*>(exec, "fringekit::Cleaner::list_flux", layout_.size())),
      histogram_(allocate<unsigned*>(exec, "fringekit::Cleaner::histogram", histogram_bins)),
      steps_(allocate<Index*>(exec, "fringekit::Cleaner::steps", 1)) {}

template <class Real, class Exec>
Index PeakList<Real, Exec>::bytes(const CleanShape& shape) {
  const BandLayout layout = list_layout<Exec>(shape);
  return layout.pixels * Index{sizeof(ListedPixel)} + 2 * layout.size() * Index{sizeof(Real)} +
         histogram_bins * Index{sizeof(unsigned)} + Index{sizeof(Index)};
}

template <class Real, class Exec>
double PeakList<Real, Exec>::fill(const Candidates<Real, Exec>& candidates, double threshold, double peak) {
  const Binning<Real> binning{static_cast<Real>(threshold), static_cast<Real>(peak - threshold)};
  const Range<Exec> items = candidates.items(exec_);
  unsigned* const histogram = histogram_.data();
  clear_cells(exec_, histogram, histogram_bins);
  Kokkos::parallel_for(
      "fringekit::Cleaner::count_peaks", items, KOKKOS_LAMBDA(Index item) {
        candidates.visit(item, [=](ListedPixel /*pixel*/, Real strength) {
          if (const int bin = binning.bin(strength); bin >= 0) Kokkos::atomic_add(histogram + bin, 1U);
        });
      });
  const std::vector<unsigned> counts = download(exec_, histogram, histogram_bins);

  // The strongest bin that holds anything is taken even if only a part of it fits.
  int first_bin = histogram_bins;
  Index listed = 0;
  while (first_bin > 0 && (listed == 0 || listed + counts[first_bin - 1] <= layout_.pixels))
    listed += counts[--first_bin];
  const int count = count_ = static_cast<int>(std::min(listed, layout_.pixels));
  ListedPixel* const pixels = pixels_.data();
  Kokkos::parallel_scan(
      "fringekit::Cleaner::list_peaks", items, KOKKOS_LAMBDA(Index item, unsigned& before, bool is_final) {
        candidates.visit(item, [=, &before](ListedPixel pixel, Real strength) {
          if (binning.bin(strength) < first_bin) return;
          if (is_final && before < static_cast<unsigned>(count)) pixels[before] = pixel;
          ++before;
        });
      });
  clear_cells(exec_, residual_.data(), layout_.size());
  clear_cells(exec_, flux_.data(), layout_.size());
  return threshold + (peak - threshold) * (listed > count ? 1.0 : first_bin / (histogram_bins - 1.0));
}

template <class Real, class Exec>
void PeakList<Real, Exec>::read_residual(int band, const Real* image) {
  const ListedPixel* const pixels = pixels_.data();
  Real* const residual = residual_.data();
  const BandLayout layout = layout_;
  const Index size = size_;
  Kokkos::parallel_for(
      "fringekit::Cleaner::read_residual", Range<Exec>(exec_, 0, count_), KOKKOS_LAMBDA(Index entry) {
        residual[layout.at(band, entry)] = image[pixels[entry].row * size + pixels[entry].column];
      });
}

template <class Real, class Exec>
Index PeakList<Real, Exec>::run(MinorCycleJob<Real> job) {
  job.pixels = pixels_.data();
  job.count = count_;
  job.layout = layout_;
  job.residual = residual_.data();
  job.flux = flux_.data();
  job.steps = steps_.data();
  queue_minor_cycle(exec_, job);
  return download(exec_, steps_.data(), 1).front();
}

template <class Real, class Exec>
std::vector<TakenPixel> PeakList<Real, Exec>::taken() const {
  const std::vector<ListedPixel> pixels = download(exec_, pixels_.data(), count_);
  const std::vector<Real> flux = download(exec_, flux_.data(), layout_.size());
  std::vector<TakenPixel> taken;
  std::vector<double> flux_jy(layout_.bands);
  for (int entry = 0; entry < count_; ++entry) {
    for (int band = 0; band < layout_.bands; ++band) flux_jy[band] = flux[layout_.at(band, entry)];
    if (std::ranges::count(flux_jy, 0.0) < layout_.bands) taken.push_back({pixels[entry], flux_jy});
  }
  return taken;
}

template <class Real, class Exec>
void PeakList<Real, Exec>::add_flux(int band, Real* image) const {
  const ListedPixel* const pixels = pixels_.data();
  const Real* const flux = flux_.data();
  const BandLayout layout = layout_;
  const Index size = size_;
  Kokkos::parallel_for(
      "fringekit::Cleaner::add_flux", Range<Exec>(exec_, 0, count_), KOKKOS_LAMBDA(Index entry) {
        image[pixels[entry].row * size + pixels[entry].column] += flux[layout.at(band, entry)];
      });
}

template <class Real, class Exec>
void PeakList<Real, Exec>::mark(ScaleBits bit, ScaleBits* marks) const {
  const ListedPixel* const pixels = pixels_.data();
  const Real* const flux = flux_.data();
  const BandLayout layout = layout_;
  const Index size = size_;
  Kokkos::parallel_for(
      "fringekit::Cleaner::mark", Range<Exec>(exec_, 0, count_), KOKKOS_LAMBDA(Index entry) {
        for (int band = 0; band < layout.bands; ++band) {
          if (flux[layout.at(band, entry)] != 0) marks[pixels[entry].row * size + pixels[entry].column] |= bit;
        }
      });
}

#define FRINGEKIT_INSTANTIATE(Real, Exec) template class PeakList<Real, Exec>;
FRINGEKIT_FOR_EACH_BACKEND(FRINGEKIT_INSTANTIATE)

}  // namespace fringekit::detail
