#include "operators/predictors/frames.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <utility>

#include "astro/mount.hpp"
#include "core/message.hpp"
#include "operators/predictors/correlations.hpp"
#include "operators/predictors/file_instrument.hpp"

namespace fringekit::detail {
namespace {

/// By rows.
using Matrix = std::array<std::complex<double>, 4>;

template <class Real>
class TurnedPredictor final : public BlockPredictor<Real> {
 public:
  TurnedPredictor(std::shared_ptr<BlockPredictor<Real>> model, std::vector<Antenna> antennas, const FrameChange& change)
      : model_(std::move(model)), antennas_(std::move(antennas)), change_(change) {}

  BlockCosts plan(const RowSummary& part, std::int64_t memory_bytes) const override {
    const WholeMatrices whole(part);
    BlockCosts costs = model_->plan(whole.part, memory_bytes);
    costs.row_bytes += 4 * std::ssize(part.header->frequency_hz) * std::int64_t{sizeof(std::complex<Real>)};
    return costs;
  }

  void start(const RowSummary& part, std::int64_t rows, std::int64_t memory_bytes) override {
    const VisibilityHeader& header = *part.header;
    model_->start(whole_.emplace(part).part, rows, memory_bytes);
    earth_.emplace(header, pointing_of(header));
    circular_ = has_circular_feeds(header);
    for (const Correlation each : header.correlations) mixtures_.push_back(matrix_mixture(each, circular_));
    for (const Antenna& antenna : antennas_) sites_.push_back(site_axes(antenna.itrf_m));
  }

  void predict(std::span<const VisibilityRow> rows, std::span<std::complex<Real>> vis) override {
    const std::size_t channels = vis.size() / rows.size() / mixtures_.size();
    matrices_.resize(4 * rows.size() * channels);
    model_->predict(rows, matrices_);
    const std::complex<Real>* from = matrices_.data();
    auto to = vis.begin();
    std::vector<Mixture> turned(mixtures_.size());
    for (const VisibilityRow& row : rows) {
      const Matrix left = rotation(row.antenna1, row.time), right = rotation(row.antenna2, row.time);
      // Each correlation of L V R^H, as a sum of the elements of V.
      for (std::size_t k = 0; k < turned.size(); ++k) {
        turned[k] = {};
        for (int out = 0; out < 4; ++out) {
          for (int in = 0; in < 4; ++in) {
            turned[k][in] += mixtures_[k][out] * left[out / 2 * 2 + in / 2] * std::conj(right[out % 2 * 2 + in % 2]);
          }
        }
      }
      for (std::size_t channel = 0; channel < channels; ++channel, from += 4) {
        for (const Mixture& weights : turned) *to++ = mix(weights, from);
      }
    }
  }

 private:
  /// A part with all four products of its feeds, which turning needs whichever of them the file keeps.
  struct WholeMatrices {
    explicit WholeMatrices(const RowSummary& original) : header(*original.header), part(original) {
      const int first = static_cast<int>(has_circular_feeds(header) ? Correlation::rr : Correlation::xx);
      header.correlations.clear();
      for (int k = 0; k < 4; ++k) header.correlations.push_back(static_cast<Correlation>(first + k));
      part.header = &header;
    }

    VisibilityHeader header;
    RowSummary part;
  };

  /// In reals, because a product of std::complex checks for infinities, and is slow.
  static std::complex<Real> mix(const Mixture& weights, const std::complex<Real>* values) {
    double real = 0, imag = 0;
    for (int k = 0; k < 4; ++k) {
      real += weights[k].real() * values[k].real() - weights[k].imag() * values[k].imag();
      imag += weights[k].real() * values[k].imag() + weights[k].imag() * values[k].real();
    }
    return {static_cast<Real>(real), static_cast<Real>(imag)};
  }

  Matrix rotation(std::int32_t index, const JulianDate& time) {
    const Antenna& antenna = antennas_.at(index);
    const auto angle_in = [&](PolarisationFrame frame) {
      if (frame == PolarisationFrame::sky) return 0.0;
      if (frame == PolarisationFrame::feed_angles) return antenna.feed_angle_rad;
      return antenna.feed_angle_rad + mount_angle_rad(antenna.mount, sites_[index], earth_.value().at(time).uvw);
    };
    const std::complex<double> turn = std::polar(1.0, angle_in(change_.to) - angle_in(change_.from));
    if (circular_) return {std::conj(turn), 0, 0, turn};
    return {turn.real(), turn.imag(), -turn.imag(), turn.real()};
  }

  std::optional<WholeMatrices> whole_;
  std::shared_ptr<BlockPredictor<Real>> model_;
  std::vector<Antenna> antennas_;
  FrameChange change_;
  std::optional<EarthTracker> earth_;
  bool circular_ = false;
  std::vector<Mixture> mixtures_;
  std::vector<Axes> sites_;
  std::vector<std::complex<Real>> matrices_;
};

/// An unknown mount counts as alt-azimuth. That does no harm to an unpolarised model through round beams, as long as
/// all the antennas turn alike.
void check_mounts(const RowSummary& part, const SkyPredictionSettings& settings, bool polarised, PolarisationFrame to) {
  const VisibilityHeader& header = *part.header;
  const std::vector<Antenna> antennas = antennas_of(header, settings);
  const Antenna* unknown = nullptr;
  bool alike = !spans_continents(header.telescope);
  for (std::size_t k = 0; k < antennas.size(); ++k) {
    if (part.has_rows[k] == 0) continue;
    if (antennas[k].mount == Mount::unknown) unknown = &antennas[k];
    alike = alike && antennas[k].mount == Mount::unknown;
  }
  if (unknown == nullptr) return;
  require(has_round_beams(header, settings) && (to != PolarisationFrame::feeds || (alike && !polarised)), "antenna '",
          unknown->name, "' has a mount that is not known, so its beam and feeds cannot be turned; name it as ",
          "telescope.mount in the configuration of --beam");
}

/// Feeds that all stand at one angle change only Q and U.
bool feed_angles_matter(const std::vector<Antenna>& antennas, bool polarised) {
  return std::ranges::any_of(antennas, [&](const Antenna& antenna) {
    return antenna.feed_angle_rad != (polarised ? 0 : antennas.front().feed_angle_rad);
  });
}

}  // namespace

FrameChange frame_change(const RowSummary& part, const SkyPredictionSettings& settings, bool polarised,
                         std::optional<PolarisationFrame> wanted) {
  constexpr PolarisationFrame unknown = PolarisationFrame::unknown, sky = PolarisationFrame::sky,
                              feeds = PolarisationFrame::feeds;
  const VisibilityHeader& header = *part.header;
  const PolarisationFrame from = natural_frame(header, settings);
  // Stokes parameters are on the sky's axes, and `image` takes them so.
  const bool holds_stokes = !header.correlations.empty() && header.correlations.front() >= Correlation::i;
  const PolarisationFrame to = wanted == unknown ? sky : wanted.value_or(holds_stokes ? sky : from);
  if (from == PolarisationFrame::feed_angles) {
    require(wanted != sky || (!polarised && has_scalar_beams(settings)),
            "the values are on the sky's axes, but this beam gives a model in the antennas' own feeds, and cannot be "
            "turned; leave out --beam, or give --polarisation-frame feeds if the values are in those feeds");
    if (!looks_at_zenith(header, settings) && !has_round_beams(header, settings))
      check_mounts(part, settings, false, sky);
    return {from, from};
  }
  // The first release gave a scalar simulation the frame of its antennas, although nothing in it was turned.
  if (is_scalar(settings) && header.correlations.size() == 1) return {to, to};
  if (!header.phase_centre && to == feeds) {
    require(!polarised,
            "the values are in the frame of the feeds, which meet each source of a drift scan at an angle of its own; "
            "give a sky and its --beam, or --polarisation-frame sky if the values are on the sky's axes");
    return {feeds, feeds};
  }
  if (from == feeds || to == feeds) {
    check_mounts(part, settings, polarised, to);
    return {from, to};
  }
  return {feed_angles_matter(antennas_of(header, settings), polarised) ? from : to, to};
}

template <class Real>
std::shared_ptr<BlockPredictor<Real>> make_turned_predictor(std::shared_ptr<BlockPredictor<Real>> model,
                                                            std::vector<Antenna> antennas, const FrameChange& change) {
  return std::make_shared<TurnedPredictor<Real>>(std::move(model), std::move(antennas), change);
}

template std::shared_ptr<BlockPredictor<float>> make_turned_predictor(std::shared_ptr<BlockPredictor<float>>,
                                                                      std::vector<Antenna>, const FrameChange&);
template std::shared_ptr<BlockPredictor<double>> make_turned_predictor(std::shared_ptr<BlockPredictor<double>>,
                                                                       std::vector<Antenna>, const FrameChange&);

}  // namespace fringekit::detail
