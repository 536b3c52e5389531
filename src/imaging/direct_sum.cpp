#include "fringekit/imaging/direct_sum.hpp"

#include <algorithm>

#include "core/backends.hpp"
#include "fringekit/core/math.hpp"
#include "imaging/sum_checks.hpp"

namespace fringekit {
namespace {

/// What u, v and w multiply at one pixel, and what the pixel is scaled by.
struct PixelTerms {
  double u;
  double v;
  double w;
  double scale;
};

/// The terms that both sums are made of.
template <class Real, class Exec>
struct Terms {
  ImageGeometry geometry;
  Sampling<Real, Exec> sampling;
  Index rows;  ///< Of the image.
  Index columns;

  KOKKOS_INLINE_FUNCTION double flip() const { return geometry.flip_v ? -1 : 1; }

  KOKKOS_INLINE_FUNCTION double l(Index i) const {
    const Index offset = i - rows / 2;
    return geometry.centre_l + static_cast<double>(offset) * geometry.pixel_l;
  }

  KOKKOS_INLINE_FUNCTION double m(Index j) const {
    const Index offset = j - columns / 2;
    return flip() * geometry.centre_m + static_cast<double>(offset) * geometry.pixel_m;
  }

  KOKKOS_INLINE_FUNCTION PixelTerms pixel(Index index) const {
    const double pixel_l = l(index / columns), pixel_m = m(index % columns);
    const double r2 = pixel_l * pixel_l + pixel_m * pixel_m;
    const double n = math::sqrt(1 - r2);
    return {pixel_l, flip() * pixel_m, r2 / (1 + n), geometry.divide_by_n ? 1 / n : 1};
  }

  KOKKOS_INLINE_FUNCTION bool masked(Index sample) const {
    return sampling.mask.size() > 0 && sampling.mask.data()[sample] == 0;
  }

  KOKKOS_INLINE_FUNCTION double weight(Index sample) const {
    return sampling.weight.size() > 0 ? sampling.weight.data()[sample] : 1;
  }

  KOKKOS_INLINE_FUNCTION Complex<Real> phasor(Index sample, const PixelTerms& at) const {
    const auto channels = static_cast<Index>(sampling.frequency_hz.extent(0));
    const double* const uvw = &sampling.uvw_m(sample / channels, 0);
    const double path_m = uvw[0] * at.u + uvw[1] * at.v + uvw[2] * at.w;
    return math::phasor<Real>(path_m * (sampling.frequency_hz(sample % channels) * (1 / light_speed_m_per_s)));
  }
};

template <class Real, class Exec, class Vis, class Image>
Terms<Real, Exec> checked_terms(const ImageGeometry& geometry, const Sampling<Real, Exec>& sampling, const Vis& vis,
                                const Image& image) {
  detail::require_sampling(sampling);
  detail::require_samples_shape("vis", vis, sampling);
  detail::require_shape("image", image, {detail::any_extent, detail::any_extent});
  const auto rows = static_cast<Index>(image.extent(0)), columns = static_cast<Index>(image.extent(1));
  detail::require_geometry(geometry, rows, columns);
  return {geometry, sampling, rows, columns};
}

/// A team takes every `league_size`-th output.
template <class Exec>
Kokkos::TeamPolicy<Exec> teams_for(const Exec& exec, std::size_t outputs) {
  return {exec, static_cast<int>(std::min<std::size_t>(outputs, 1 << 20)), detail::is_host<Exec> ? 1 : 128};
}

template <class Real, class Exec>
void sum_to_image(const Exec& exec, const Terms<Real, Exec>& terms, const Array<const Complex<Real>**, Exec>& vis,
                  const Array<Real**, Exec>& image) {
  const auto samples = static_cast<Index>(vis.size()), pixels = static_cast<Index>(image.size());
  Kokkos::parallel_for(
      "fringekit::direct_image", teams_for(exec, pixels),
      KOKKOS_LAMBDA(const typename Kokkos::TeamPolicy<Exec>::member_type& team) {
        for (Index pixel = team.league_rank(); pixel < pixels; pixel += team.league_size()) {
          const PixelTerms at = terms.pixel(pixel);
          double sum = 0;
          Kokkos::parallel_reduce(
              Kokkos::TeamThreadRange(team, samples),
              [&](Index sample, double& part) {
                if (terms.masked(sample)) return;
                part += terms.weight(sample) * (vis.data()[sample] * terms.phasor(sample, at)).real();
              },
              sum);
          if (team.team_rank() == 0) image.data()[pixel] = static_cast<Real>(at.scale * sum);
        }
      });
}

template <class Real, class Exec>
void sum_to_samples(const Exec& exec, const Terms<Real, Exec>& terms, const Array<const Real**, Exec>& image,
                    const Array<Complex<Real>**, Exec>& vis) {
  const auto samples = static_cast<Index>(vis.size()), pixels = static_cast<Index>(image.size());
  Kokkos::parallel_for(
      "fringekit::direct_degrid", teams_for(exec, samples),
      KOKKOS_LAMBDA(const typename Kokkos::TeamPolicy<Exec>::member_type& team) {
        for (Index sample = team.league_rank(); sample < samples; sample += team.league_size()) {
          Complex<double> sum = 0;
          if (!terms.masked(sample)) {
            Kokkos::parallel_reduce(
                Kokkos::TeamThreadRange(team, pixels),
                [&](Index pixel, Complex<double>& part) {
                  if (image.data()[pixel] == 0) return;
                  const PixelTerms at = terms.pixel(pixel);
                  const Complex<Real> phasor = terms.phasor(sample, at);
                  part += at.scale * image.data()[pixel] * Complex<double>(phasor.real(), -phasor.imag());
                },
                sum);
            sum *= terms.weight(sample);
          }
          if (team.team_rank() == 0) {
            vis.data()[sample] = Complex<Real>(static_cast<Real>(sum.real()), static_cast<Real>(sum.imag()));
          }
        }
      });
}

}  // namespace

template <Precision Real, ExecutionSpace Exec>
void direct_image(const Exec& exec, const ImageGeometry& geometry, const Sampling<Real, Exec>& sampling,
                  const Array<const Complex<std::type_identity_t<Real>>**, Exec>& vis,
                  const Array<std::type_identity_t<Real>**, Exec>& image) {
  const detail::Region region("fringekit::direct_image");
  sum_to_image(exec, checked_terms(geometry, sampling, vis, image), vis, image);
}

template <Precision Real, ExecutionSpace Exec>
void direct_degrid(const Exec& exec, const ImageGeometry& geometry, const Sampling<Real, Exec>& sampling,
                   const Array<const std::type_identity_t<Real>**, Exec>& image,
                   const Array<Complex<std::type_identity_t<Real>>**, Exec>& vis) {
  const detail::Region region("fringekit::direct_degrid");
  sum_to_samples(exec, checked_terms(geometry, sampling, vis, image), image, vis);
}

#define FRINGEKIT_INSTANTIATE(Real, Exec)                                                                        \
  template void direct_image<Real, Exec>(const Exec&, const ImageGeometry&, const Sampling<Real, Exec>&,         \
                                         const Array<const Complex<Real>**, Exec>&, const Array<Real**, Exec>&); \
  template void direct_degrid<Real, Exec>(const Exec&, const ImageGeometry&, const Sampling<Real, Exec>&,        \
                                          const Array<const Real**, Exec>&, const Array<Complex<Real>**, Exec>&);
FRINGEKIT_FOR_EACH_BACKEND(FRINGEKIT_INSTANTIATE)

}  // namespace fringekit
