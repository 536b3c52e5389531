#include "pipeline/predict/image_survey.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "fringekit/core/detail/checks.hpp"
#include "fringekit/imaging/gridder.hpp"
#include "operators/drawn/cancellation.hpp"
#include "operators/predictors/correlations.hpp"
#include "operators/predictors/plane_sums.hpp"
#include "operators/scene/checks.hpp"

namespace fringekit::detail {
namespace {

// The errors of degridding go with the root of the sum of the squares of the pixels, as a sky's do. For a smooth image
// two others can be larger, and these weights put them on the same scale. They were measured against direct sums.

/// The kernel lets in a little of the visibilities that have up to this many fewer fringes across the image. A finer
/// tolerance takes a wider kernel.
double kernel_reach(double tolerance) { return 1 - 0.4 * std::log10(tolerance); }

double leak_weight(double reach) { return 0.4 * std::max(reach / 3, 1.0); }

/// The transforms scatter the rounding of their largest values over the grid.
constexpr double smooth_weight = 0.006;

/// Estimates one window's largest visibility, and the size of its errors.
class WindowEstimate {
 public:
  WindowEstimate(const ImageModel& model, const VisibilityHeader& header, const ProbedRows& rows, double tolerance)
      : rows_(rows), reach_(kernel_reach(tolerance)) {
    const std::vector<double>& hz = header.frequency_hz;
    std::vector<PlaneRun> runs = plane_runs(model, hz);
    // A Stokes parameter that no correlation holds adds neither flux nor errors. Q and U may be turned into each other.
    std::erase_if(runs, [&](const PlaneRun& run) {
      const int stokes = run.plane->stokes;
      return !has_stokes(header, stokes) && !((stokes == 1 || stokes == 2) && has_stokes(header, 3 - stokes));
    });
    for (const PlaneRun& run : runs) {
      const double lowest_hz = std::ranges::min(std::span(hz).subspan(run.first_channel, run.channels));
      Use& use = uses_.try_emplace(run.plane, Use{lowest_hz, has_stokes(header, run.plane->stokes)}).first->second;
      use.lowest_hz = std::min(use.lowest_hz, lowest_hz);
    }
    // The shortest rows see most of a smooth image. The first pass also takes two longer ones.
    rows_m_ = rows.uvw_m();
    const Index count = std::ssize(rows_m_), shortest = together - leaks - 2;
    if (count < together) return;
    std::swap(rows_m_[shortest], rows_m_[(shortest + count) / 2]);
    std::swap(rows_m_[shortest + 1], rows_m_.back());
  }

  void add(const ModelPlane& plane, const PlaneSums& sums) {
    const auto found = uses_.find(&plane);
    if (found == uses_.end() || rows_m_.empty()) return;
    const auto [hz, is_stored] = found->second;
    const PlaneSums::Totals& totals = sums.totals();
    absolute_jy_ = std::max(absolute_jy_, totals.absolute_jy);
    errors_jy_ = std::max({errors_jy_, std::sqrt(totals.squares_jy2), smooth_weight * totals.smooth_jy});

    const double per_m = hz / light_speed_m_per_s;
    const auto uvw_of = [&](std::size_t k) {
      return Vector3{rows_m_[k][0] * per_m, rows_m_[k][1] * per_m, rows_m_[k][2] * per_m};
    };
    std::vector<Probe> probes;
    probes.reserve(leaks + rows_m_.size());
    for (Index k = 0; k < leaks; ++k) probes.push_back(rows_.worst_leak_into(uvw_of(k % rows_m_.size()), reach_));
    for (std::size_t k = 0; k < rows_m_.size(); ++k) probes.push_back({uvw_of(k)});
    const auto amplitudes_from = [&](Index first) {
      return sums.amplitudes_jy(std::span(probes).subspan(first, std::min(together, std::ssize(probes) - first)));
    };
    const auto jy = amplitudes_from(0);
    // The two shortest rows stand for all, with a margin, unless that is too much.
    double leak_jy = 2 * std::ranges::max(std::span(jy).first(leaks));
    const auto leaks_too_much = [&] { return largest_jy_ < least_coherence * leak_weight(reach_) * leak_jy; };

    // That one pass settles most models. The rest of the rows keep an ordinary one from looking smooth by chance.
    if (is_stored) largest_jy_ = std::max(largest_jy_, std::ranges::max(std::span(jy).subspan(leaks)));
    for (Index k = together; k < std::ssize(probes) && is_stored && (cancels() || leaks_too_much()); k += together) {
      largest_jy_ = std::max(largest_jy_, std::ranges::max(amplitudes_from(k)));
    }
    if (leaks_too_much() && !cancels()) {
      probes.clear();
      for (std::size_t k = 0; k < rows_m_.size(); ++k) probes.push_back(rows_.leak_into(uvw_of(k), reach_));
      leak_jy = 0;
      for (Index k = 0; k < std::ssize(probes) && !leaks_too_much(); k += together) {
        leak_jy = std::max(leak_jy, std::ranges::max(amplitudes_from(k)));
      }
    }
    errors_jy_ = std::max(errors_jy_, leak_weight(reach_) * leak_jy);
  }

  bool cancels() const { return largest_jy_ < least_coherence * errors_jy_; }

  /// No pixel's error passes the gridder's tolerance, so with this part of it their sum is small enough even if they
  /// all add up. A correlation holds two Stokes parameters.
  double safe_share() const { return largest_jy_ / absolute_jy_ / 2; }

 private:
  struct Use {
    double lowest_hz;  ///< Where a smooth plane's visibilities are largest.
    bool is_stored;    ///< Whether a correlation holds it without any turning.
  };

  static constexpr Index together = PlaneSums::baselines, leaks = 2;

  const ProbedRows& rows_;
  double reach_;
  std::map<const ModelPlane*, Use> uses_;
  std::vector<Vector3> rows_m_;
  double largest_jy_ = 0;
  double errors_jy_ = 0;
  double absolute_jy_ = 0;
};

/// The gridder refuses a tolerance that is finer than the rounding of its phases. This bounds that rounding.
double finest_for_phases(const PixelGrid& grid, const RowSummary& window) {
  const double wavelengths =
      window.longest_baseline_m * std::ranges::max(window.header->frequency_hz) / light_speed_m_per_s;
  const Vector3 middle = middle_of(grid);
  const double reach =
      std::hypot(middle[0], middle[1]) + std::hypot(static_cast<double>(grid.width + 3) * grid.step_l,
                                                    static_cast<double>(grid.height + 3) * grid.step_m) /
                                             2;
  const double turns = wavelengths * reach * (1.5 + 5 * reach / middle[2]);
  return pi / 2 * turns * std::numeric_limits<double>::epsilon();
}

}  // namespace

Degridding survey_image(const ImageModel& model, const std::vector<RowSummary>& windows,
                        const std::deque<ProbedRows>& rows, double tolerance, const RunOptions& options) {
  const Region region("fringekit::predict::survey_image");
  const bool single = options.precision == FloatWidth::single_precision;
  const double finest = single ? finest_tolerance<float> : finest_tolerance<double>;
  require(tolerance >= finest && tolerance <= coarsest_tolerance, "the tolerance is ", tolerance, "; expected ", finest,
          " to ", coarsest_tolerance, " in this precision");
  Degridding degridding{options.precision, tolerance};
  std::vector<WindowEstimate> estimates;
  estimates.reserve(rows.size());
  for (std::size_t k = 0; k < rows.size(); ++k) estimates.emplace_back(model, *windows[k].header, rows[k], tolerance);
  for (const ModelPlane& plane : model.planes) {
    require(plane.stokes >= 0 && plane.stokes < 4, plane.name, ": is not of Stokes I, Q, U or V");
    const PlaneSums sums(plane, model.grid, largest_number(options.precision));
    if (sums.totals().absolute_jy == 0) {
      degridding.blank_planes.insert(&plane);
      continue;
    }
    for (WindowEstimate& estimate : estimates) estimate.add(plane, sums);
  }
  if (degridding.blank_planes.size() == model.planes.size()) warn("every pixel is 0, so the model is 0");

  double share = 1;
  for (const WindowEstimate& estimate : estimates) {
    if (estimate.cancels()) share = std::min(share, estimate.safe_share());
  }
  options.ranks.broadcast(std::as_writable_bytes(std::span(&share, 1)));
  if (share == 1) return degridding;

  // A direct sum's phases are rounded as much, so it would do no better below this.
  double needed = std::max(tolerance * share, finest_tolerance<double>);
  for (const RowSummary& window : windows) needed = std::max(needed, 2 * finest_for_phases(model.grid, window));
  degridding.tolerance = std::min(std::max(to_one_digit(needed), finest_tolerance<double>), tolerance);
  if (degridding.tolerance < finest_tolerance<float>) degridding.precision = FloatWidth::double_precision;
  degridding.refined = degridding.tolerance < tolerance || degridding.precision != options.precision;
  return degridding;
}

}  // namespace fringekit::detail
