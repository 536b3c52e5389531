#include "astro/magnetic_field.hpp"

#include <algorithm>

#include "astro/igrf14.hpp"
#include "astro/mjd.hpp"
#include "core/message.hpp"

namespace fringekit::detail {
namespace {

double year_of(const JulianDate& date) { return 1858.87945205 + (date.day - mjd_origin + date.fraction) / 365.25; }

}  // namespace

void require_known_field(const JulianDate& date) {
  const double year = year_of(date);
  require(
      year >= 1900 && year <= 2035,
      "Faraday rotation needs the Earth's magnetic field, which is known from 1900 to 2035, but the observation is in ",
      static_cast<int>(year), "; TOML can turn it off with ionosphere.faraday_rotation = false");
}

std::array<double, 2> gauss_coefficients_nt(int degree, int order, const JulianDate& date) {
  if (degree == 0) return {};
  const double place = (year_of(date) - 1900) / 5;
  // The last step is the forecast, whose rate goes on.
  const int epoch = std::clamp(static_cast<int>(place), 0, igrf_epochs - 2);
  const auto value = [&](int row) {
    const double* const at = &igrf14_nt[row * igrf_epochs + epoch];
    return at[0] + (place - epoch) * (at[1] - at[0]);
  };
  const int zonal_row = degree * degree - 1;
  if (order == 0) return {value(zonal_row), 0};
  return {value(zonal_row + 2 * order - 1), value(zonal_row + 2 * order)};
}

}  // namespace fringekit::detail
