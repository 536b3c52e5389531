#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fringekit/model/geometry.hpp"
#include "io/fits/fits_file.hpp"

struct wcsprm;

namespace fringekit::detail {

/// The coordinates of a FITS array, as WCSLIB reads them in any of their spellings. Axes and pixels count from 0.
/// A header may describe more axes than its array has. Every failure is an InputError that names the file.
class FitsWcs {
 public:
  /// `file` outlives it.
  explicit FitsWcs(const FitsArray& file);

  /// Each axis by itself, in its own unit, for arrays that are not images of the sky.
  std::vector<FitsAxis> linear_axes() const;

  /// Makes sense of the celestial and spectral axes. It comes before any of the calls below.
  void interpret();

  int axis_count() const;
  std::int64_t size(int axis) const;
  std::string type(int axis) const;

  /// Each is -1 where there is no such axis.
  int longitude_axis() const;
  int latitude_axis() const;
  int spectral_axis() const;

  /// As RADESYS, EQUINOX and SPECSYS, with the defaults and older keys that FITS allows.
  std::string frame() const;
  double equinox() const;
  std::string spectral_frame() const;

  /// The celestial axes' reference point.
  Direction centre() const;

  /// The area of a pixel in the plane of the projection.
  double projected_pixel_sr() const;

  /// Of a pixel along the lower and the higher of the two celestial axes. Empty if it is not on the sphere.
  std::optional<Direction> direction(double x, double y) const;

  /// Along an axis that is not celestial. The spectral axis gives Hz, or NaN if its one velocity has no rest frequency.
  double coordinate(int axis, double pixel) const;

 private:
  void check(int status) const;
  void require_separate(bool but_celestial) const;
  std::vector<double> reference_pixel() const;
  std::vector<double> world(const std::vector<double>& pixel) const;

  const FitsArray& file_;
  std::vector<std::int64_t> shape_;
  std::shared_ptr<wcsprm> wcs_;
  bool has_frequencies_ = true;
};

}  // namespace fringekit::detail
