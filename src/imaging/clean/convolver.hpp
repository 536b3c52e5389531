#pragma once

#include <optional>

#include "imaging/clean/real_fft.hpp"
#include "imaging/clean/scales.hpp"

namespace fringekit::detail {

/// CLEAN's convolutions of whole images: with a PSF, with the Gaussian of a scale, and with the restoring beam.
/// Images are square and dense. All calls queue their work.
template <class Real, class Exec>
class Convolver {
 public:
  Convolver(const Exec& exec, const CleanShape& shape, const std::vector<Scale>& scales);

  static Index bytes(const CleanShape& shape, const std::vector<Scale>& scales);

  /// `psf` is twice as wide as the image.
  void set_psf(Index band, const Real* psf);

  /// Writes the middle of the band's PSF, convolved twice with a scale's Gaussian, to every `stride`th of `pixels`.
  /// That is how a component of that scale looks in a residual that has been smoothed to it.
  void write_scale_psf(Index band, int scale, int reach, Real* pixels, int stride);

  /// Subtracts the dirty image of `points` from the band's residual.
  void subtract_points(const Real* points, Index band, Real* residual);

  /// Adds Gaussians about `centres` to the model, and subtracts their dirty image from `residual` unless that is null.
  void move_to_model(const Real* centres, int scale, Index band, Real* residual, Real* model);

  /// Takes an image, which `smooth` then convolves with any scale's Gaussian. This alone wraps round the edges,
  /// which the scales' borders keep components away from.
  void take_to_smooth(const Real* image);
  void smooth(int scale, Real* smoothed);

  void restore(const Real* model, const RestoringBeam& beam, Real* image);

 private:
  /// A transform, and what multiplies its spectrum.
  struct Domain {
    Domain(const Exec& exec, int length, int size, const std::vector<Scale>& scales);

    /// Sets the transform's spectrum to `first` times `second`, which may be null, times a power of a scale's Gaussian.
    void multiply(const Exec& exec, const Complex<Real>* first, const Complex<Real>* second, int scale, int power);

    RealFft<Real, Exec> fft;
    Grid<Real, Exec> kept;
    Array<Real*, Exec> gaussians;  ///< (scale, frequency).
  };

  Complex<Real>* psf_spectrum(Index band) const { return psf_spectra_.data() + band * padded_.kept.size(); }

  Exec exec_;
  int size_;
  Domain padded_;
  std::optional<Domain> unpadded_;
  Array<Complex<Real>*, Exec> psf_spectra_;
};

}  // namespace fringekit::detail
