#include "pipeline/image/survey.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "fringekit/core/constants.hpp"
#include "fringekit/core/error.hpp"
#include "pipeline/image/row_terms.hpp"

namespace fringekit::detail {
namespace {

template <class Visit>
void for_each_row(VisibilitySource& source, const Visit& visit) {
  constexpr std::int64_t rows_at_once = 1 << 13;
  std::vector<VisibilityRow> rows;
  for (std::int64_t first = 0; first < source.header().rows; first += rows_at_once) {
    source.read_rows(first, std::min(rows_at_once, source.header().rows - first), rows);
    for (const VisibilityRow& row : rows) visit(row);
  }
}

/// From the start of the first integration to the end of the last.
class TimeSpan {
 public:
  void include(const VisibilityRow& row) {
    if (!day_) day_ = row.time.day;
    const double middle = (row.time.day - *day_) + row.time.fraction, half = row.integration_s / 2 / 86400;
    first_ = std::min(first_, middle - half);
    last_ = std::max(last_, middle + half);
  }

  JulianDate start() const { return date(first_); }
  JulianDate middle() const { return date((first_ + last_) / 2); }

 private:
  JulianDate date(double days) const { return {day_.value_or(0) + std::floor(days), days - std::floor(days)}; }

  std::optional<double> day_;
  double first_ = std::numeric_limits<double>::infinity();
  double last_ = -first_;
};

void require_one_centre(const std::vector<VisibilitySource*>& windows) {
  const std::optional<Direction>& first = windows.front()->header().phase_centre;
  for (const VisibilitySource* window : windows) {
    const std::optional<Direction>& centre = window->header().phase_centre;
    const bool same =
        first && centre ? first->ra_rad == centre->ra_rad && first->dec_rad == centre->dec_rad : !first && !centre;
    if (!same) throw InputError("the windows have different phase centres; image one field at a time");
  }
}

}  // namespace

Survey survey_rows(const std::vector<VisibilitySource*>& windows, const Planes& planes, const ImageSettings& settings) {
  require_one_centre(windows);
  Survey survey;
  TimeSpan span;
  if (const VisibilityHeader& header = windows.front()->header(); header.phase_centre) {
    survey.centre = *header.phase_centre;
  } else {
    for (VisibilitySource* window : windows)
      for_each_row(*window, [&](const VisibilityRow& row) { span.include(row); });
    survey.centre = zenith_at(header, span.middle());
  }

  const double lowest_per_m = planes.lowest_hz / light_speed_m_per_s;
  const double highest_per_m = planes.highest_hz / light_speed_m_per_s;
  for (VisibilitySource* window : windows) {
    RowGeometry geometry(window->header(), survey.centre, {});
    for_each_row(*window, [&](const VisibilityRow& row) {
      span.include(row);
      const RowTerms terms = geometry.terms(row);
      survey.has_baselines = survey.has_baselines || terms.is_cross;
      if (!terms.is_cross || !terms.is_finite) return;
      const double u = std::abs(terms.uvw_m[0]), v = std::abs(terms.uvw_m[1]), w = std::abs(terms.uvw_m[2]);
      const double across_m = std::hypot(u, v);
      if (across_m > 0) survey.shortest_m = std::min(survey.shortest_m, std::hypot(across_m, w));
      // At more wavelengths to a metre than this, the row is off the grid or out of the range.
      const double edge_per_m = 1 / (2 * std::abs(settings.pixel_rad) * std::max(u, v));
      const double per_m = std::min({highest_per_m, edge_per_m, settings.weighting.max_uv / across_m});
      if (per_m < lowest_per_m) return;
      survey.max_uv = std::max(survey.max_uv, across_m * per_m);
      survey.max_w = std::max(survey.max_w, w * per_m);
    });
  }
  survey.start = span.start();
  survey.middle = span.middle();
  return survey;
}

}  // namespace fringekit::detail
