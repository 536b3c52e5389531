#pragma once

#include <vector>

#include "astro/time_cache.hpp"
#include "fringekit/astro/axes.hpp"
#include "fringekit/model/image_settings.hpp"
#include "operators/imaging/stokes.hpp"

namespace fringekit::detail {

struct Turn {
  double cos = 1;
  double sin = 0;
};

/// What every channel of a row shares.
struct RowTerms {
  double uvw_m[3] = {};  ///< Towards the image's centre.
  double delay_m = 0;    ///< To be taken off, to phase the row there.
  Turn difference;       ///< Of the two antennas' angles.
  Turn sum;
  bool is_cross = false;  ///< Not an auto-correlation.
  bool is_in_time = false;
  bool is_finite = false;
  std::int32_t beam_cell = 0;
};

/// Phases a window's rows to `centre`, and finds the angles that `recipe` removes.
class RowGeometry {
 public:
  RowGeometry(const VisibilityHeader& header, const Direction& centre, const StokesRecipe& recipe,
              const ImageSettings& settings);

  RowTerms terms(const VisibilityRow& row);

  /// What it holds for 10,000 times, which few observations exceed.
  static constexpr std::int64_t bytes_for_times = std::int64_t{2} << 20;

 private:
  /// The uvw axes at one time.
  struct Frames {
    Axes centre;
    Axes pointing;
  };

  const Frames& frames(const JulianDate& time);
  double angle_rad(std::int32_t index, const JulianDate& time);

  const VisibilityHeader* header_;
  Direction centre_;
  StokesRecipe recipe_;
  const ImageSettings* settings_;
  std::optional<Axes> shift_;  // The axes of `centre_` along those of the data's own phase centre, if that is another.
  Axes site_;
  std::vector<Axes> antenna_sites_;
  TimeCache<Frames> frames_;
};

/// Whether the row lies between the settings' start and end.
bool is_in_time(const VisibilityRow& row, const ImageSettings& settings);

/// The ICRS direction that is overhead at `time`.
Direction zenith_at(const VisibilityHeader& header, const JulianDate& time);

}  // namespace fringekit::detail
