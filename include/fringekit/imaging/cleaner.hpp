#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "fringekit/core/error.hpp"
#include "fringekit/core/views.hpp"
#include "fringekit/imaging/clean_settings.hpp"

namespace fringekit {

/// The images that a Cleaner works on.
struct CleanShape {
  Index size = 0;          ///< Pixels on a side: an even number, up to 32,000.
  Index bands = 1;         ///< Sub-bands that are cleaned together, up to 64.
  double beam_pixels = 4;  ///< The spacing of the finest fringe, from which the scales of `multiscale` follow.
  /// The residual's errors, as a fraction of the first peak. CLEAN goes no deeper, whatever the thresholds.
  double accuracy = 1e-6;
};

/// How the sub-bands are combined in the search for a peak.
enum class BandJoining {
  mean,
  /// For Stokes Q and U, whose sign may turn across the band. No polynomial is then fitted to the components.
  root_mean_square
};

/// An elliptical Gaussian of height 1. Its axes are full widths at half maximum, in pixels.
struct RestoringBeam {
  double major = 0;
  double minor = 0;
  double angle_rad = 0;  ///< Of the major axis, from rising rows towards rising columns.
};

namespace detail {

template <class Real, class Exec>
class CleanerState;

}  // namespace detail

/// The minor cycles of CLEAN, and the rules by which it stops. The caller makes the residual from the visibilities:
///
///     cleaner.set_psf(0, psf);
///     cleaner.start({{}});
///     while (cleaner.measure(residual).stop == CleanStop::not_yet) {
///       cleaner.clean(residual, model);
///       // Set `residual` to the image of the visibilities less those of `model`.
///     }
///
/// A residual is (band, row, column) in Jy/beam, and a model is the same in Jy/pixel. Only the constructor allocates
/// on the device. `measure` and `clean` wait for the instance.
template <Precision Real, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class Cleaner {
 public:
  /// Throws InputError for settings or a shape that make no sense.
  Cleaner(const Exec& exec, const CleanShape& shape, const CleanSettings& settings = {});
  ~Cleaner();
  Cleaner(Cleaner&&) noexcept;
  Cleaner& operator=(Cleaner&&) noexcept;

  /// The most memory that such a plan holds, after the constructor's checks. Needs no running Kokkos.
  static Index scratch_bytes(const CleanShape& shape, const CleanSettings& settings = {});

  /// Copies a band's point-spread function, which is twice as wide as the image and is 1 at (size, size).
  /// Every band with a weight needs one before `start`. They serve any number of images.
  void set_psf(Index band, const Array<const Real**, Exec>& psf);

  /// Begins an image, whose model starts at 0. A component is centred only where `mask` is not 0; empty allows all.
  void start(const std::vector<CleanBand>& bands, const Array<const std::uint8_t**, Exec>& mask = {},
             BandJoining joining = BandJoining::mean);

  /// Finds the peak and the noise of a residual that has been made from the visibilities, and says whether to go on.
  CleanState measure(const Array<const Real***, Exec>& residual);

  /// Runs the minor cycles that follow a `measure`, and adds their components to `model`. It overwrites `residual`.
  void clean(const Array<Real***, Exec>& residual, const Array<Real***, Exec>& model);

  /// Those of the image so far, by scale, row and column.
  std::vector<CleanComponent> components() const;

  /// Adds `model`, convolved with the beam, to `image`. Nothing wraps round the edges.
  void restore(const Array<const Real**, Exec>& model, const RestoringBeam& beam, const Array<Real**, Exec>& image);

 private:
  std::unique_ptr<detail::CleanerState<Real, Exec>> state_;
};

}  // namespace fringekit
