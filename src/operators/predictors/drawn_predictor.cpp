// Predicts a tracked field without a beam by drawing most of its sky. The rest goes to the direct predictor.

#include <algorithm>
#include <optional>

#include "astro/mount.hpp"
#include "operators/drawn/drawn_sum.hpp"
#include "operators/predictors/correlation_mixer.hpp"
#include "operators/predictors/sky_predictor.hpp"

namespace fringekit::detail {
namespace {

/// Picks one Stokes parameter out of the sums, in the run's precision.
template <class Real>
struct PickStokes {
  const Complex<double>* sums;
  Index elements;
  Complex<Real>* values;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const { values[item] = converted<Real>(sums[item * elements]); }
};

template <class Real>
class DrawnPredictor final : public SkyPredictor<Real> {
 public:
  DrawnPredictor(const RunExec& exec, const DrawnSky& sky, const SkyPredictionSettings& settings)
      : exec_(exec), sky_(sky), smearing_(settings.smearing) {
    if (sky.parts->direct.size() > 0) direct_ = make_direct_predictor<Real>(exec, sky.parts->direct, settings);
  }

  // A run that ends in an exception may leave work queued that reads these arrays.
  ~DrawnPredictor() override { exec_.fence(); }

  PredictorCosts costs(const RowSummary& window, Index memory_bytes) const override {
    PredictorCosts costs = direct_ ? direct_->costs(window, memory_bytes) : PredictorCosts{};
    constexpr Index row = sizeof(DrawnRow);
    const Index samples = channels() * (DrawnSum::sample_bytes(sky_) + Index{sizeof(Complex<Real>)});
    costs.fixed = costs.fixed + sky_.memory();
    costs.per_row = costs.per_row + MemoryUse{row, row + samples} + CorrelationMixer<Real>::row_bytes;
    costs.best_rows = std::max(sky_.best_rows(), sky_.task.times > 0 ? window.rows_per_time : 1);
    costs.best_cache_bytes = sky_.best_cache_bytes();
    costs.least_rows = sky_.best_rows();
    costs.loads_once_in_block = false;
    costs.memory_advice = sky_.memory_advice();
    return costs;
  }

  void start(const RowSummary& window, const FrameChange& turning, Index rows, Index memory_bytes) override {
    if (direct_) direct_->start(window, turning, rows, memory_bytes);
    earth_.emplace(*window.header);
    site_ = site_axes(window.header->telescope.centre_itrf_m);
    rows_ = {exec_, "drawn_rows", rows};
    values_ = allocate<Complex<Real>*>(exec_, "fringekit::predict::drawn_stokes", rows * channels());
    sum_.emplace(exec_, sky_, nullptr, rows, channels());
    mixer_.emplace(exec_, window, turning, rows);
  }

  void fill_cache(Index bytes) override { sum_.value().fill_cache(bytes); }

  void add_to(const DeviceBlock<Real>& block) override {
    if (direct_) direct_->add_to(block);
    DrawnSum& sum = sum_.value();
    const Index count = std::ssize(block.rows);
    load_rows(block.rows);
    mixer_->load_rows(block.rows);
    sum.start(rows_.device(), count, {0, channels()});
    for (Index first = 0, end = 0; sum.moves() && first < count; first = end) {
      const JulianDate& time = block.rows[first].time;
      while (end < count && is_same_time(block.rows[end].time, time)) ++end;
      SkyView view{{}, project_each(earth_->at(time).uvw, site_)};
      if (sky_.task.has_horizon) view.zenith = view.ground.z;
      sum.add_moving(view, {first, end - first});
    }
    for (int stokes = 0; stokes < sky_.elements(); ++stokes) {
      Kokkos::parallel_for("fringekit::predict::pick_stokes", Range<RunExec>(exec_, 0, count * channels()),
                           PickStokes<Real>{sum.sums() + stokes, sky_.elements(), values_.data()});
      mixer_->add_stokes(values_.data(), stokes, {0, channels()}, block);
    }
  }

 private:
  Index channels() const { return std::ssize(sky_.task.frequency_hz); }

  void load_rows(std::span<const VisibilityRow> rows) {
    DrawnRow* next = rows_.host();
    for (const VisibilityRow& row : rows) {
      const Triple uvw_m = to_triple(usable_uvw_m(row));
      Triple sweep_m{};
      if (smearing_) {
        sweep_m = cross_product(to_triple(earth_->at(row.time).pole), uvw_m);
        for (int k = 0; k < 3; ++k) sweep_m[k] *= earth_rate_rad_per_s * row.integration_s;
      }
      *next++ = {uvw_m, sweep_m, uvw_m[2], sweep_m[2], {}};
    }
    rows_.upload(exec_, std::ssize(rows));
  }

  RunExec exec_;
  const DrawnSky& sky_;
  bool smearing_;
  std::unique_ptr<SkyPredictor<Real>> direct_;
  std::optional<EarthTracker> earth_;
  Axes site_;
  StagedArray<DrawnRow> rows_;
  Array<Complex<Real>*> values_;
  std::optional<DrawnSum> sum_;
  std::optional<CorrelationMixer<Real>> mixer_;
};

/// The row kernel's seconds for a term in single precision, as (polarised, Gaussian), on an H100 or on one core.
constexpr double row_kernel_s = is_host<RunExec> ? 5e-10 : 7e-13;
constexpr double row_kernel_factors[2][2] = {{1, 2}, {1.9, 2.9}};

}  // namespace

DrawingTask tracked_drawing_task(const RowSummary& window, const SkyPredictionSettings& settings,
                                 FloatWidth precision) {
  const VisibilityHeader& header = *window.header;
  DrawingTask task;
  task.centre = header.phase_centre;
  task.frequency_hz = header.frequency_hz;
  task.smearing_hz.resize(header.frequency_hz.size());
  if (settings.smearing) {
    std::ranges::transform(header.channel_width_hz, task.smearing_hz.begin(), [](double hz) { return std::abs(hz); });
    task.turn_rad = earth_rate_rad_per_s * window.longest_integration_s;
  }
  task.rows = header.rows;
  task.times = window.in_time_order && !spans_continents(header.telescope) ? std::ssize(window.times) : 0;
  task.longest_m = window.longest_baseline_m;
  task.largest_w_m = window.largest_w_m;
  task.largest_height_m = window.largest_height_m;
  task.has_horizon = settings.horizon && window.has_horizon;
  task.lowest_altitude_rad = window.lowest_altitude_rad;
  EarthTracker earth(header);
  for (const JulianDate& time : thinned(window.times, 16)) task.zeniths.push_back(earth.at(time).zenith);

  // The kernel takes channels in groups, and a group costs the same however few of them there are.
  const auto samples = static_cast<double>(header.rows * ceil_div(std::ssize(header.frequency_hz), 8) * 8);
  const double term_s = row_kernel_s * (precision == FloatWidth::single_precision ? 1 : 2.7);
  for (const int polarised : {0, 1}) {
    for (const int gaussian : {0, 1}) {
      task.direct_s[polarised][gaussian] =
          samples * term_s * (row_kernel_factors[polarised][gaussian] + (settings.smearing ? 3 : 0));
    }
  }
  return task;
}

template <class Real>
std::unique_ptr<SkyPredictor<Real>> make_drawn_predictor(const RunExec& exec, const DrawnSky& drawn,
                                                         const SkyPredictionSettings& settings) {
  return std::make_unique<DrawnPredictor<Real>>(exec, drawn, settings);
}

template std::unique_ptr<SkyPredictor<float>> make_drawn_predictor(const RunExec&, const DrawnSky&,
                                                                   const SkyPredictionSettings&);
template std::unique_ptr<SkyPredictor<double>> make_drawn_predictor(const RunExec&, const DrawnSky&,
                                                                    const SkyPredictionSettings&);

}  // namespace fringekit::detail
