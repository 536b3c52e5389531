#include "fringekit/pipeline/predict.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <deque>
#include <future>
#include <type_traits>
#include <utility>

#include "fringekit/core/error.hpp"
#include "model/recorded_frame.hpp"
#include "operators/predictors/file_instrument.hpp"
#include "operators/predictors/frames.hpp"
#include "operators/predictors/sky_predictor.hpp"
#include "operators/scene/checks.hpp"
#include "pipeline/predict/model_checks.hpp"
#include "stream/ranks.hpp"
#include "stream/shared_summary.hpp"

namespace fringekit {
namespace detail {
namespace {

/// Adds the time that it lives to a total.
class Timed {
 public:
  explicit Timed(double& total_s) : total_s_(total_s) {}
  ~Timed() { total_s_ += std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }
  Timed(const Timed&) = delete;
  Timed& operator=(const Timed&) = delete;

 private:
  double& total_s_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// The parts point into the column's headers, or into `centred` if that is given, which takes `centred_header`s of
/// them.
std::vector<RowSummary> survey_parts(const ModelColumn* column, std::deque<VisibilityHeader>* centred = nullptr) {
  require(column != nullptr, "the column is null; expected one on the first rank");
  std::vector<RowSummary> parts;
  std::int64_t unplaced = 0;
  for (const auto& part : column->visibilities().parts) {
    require(part->header().rows > 0 && !part->header().frequency_hz.empty(), "the file has no rows to predict");
    const VisibilityHeader& header =
        centred != nullptr ? centred->emplace_back(centred_header(part->header())) : part->header();
    unplaced += parts.emplace_back(summarise_rows(*part, header)).unplaced_rows;
  }
  if (unplaced > 0) warn(message("rows whose uvw is not finite get a model of 0: ", unplaced));
  return parts;
}

/// Streams the blocks, of which each rank computes a slice. Meanwhile another thread of the first rank, which alone has
/// the column, writes the block before and reads the rows of the next.
template <class Real>
class Run {
 public:
  using Predictor = std::shared_ptr<BlockPredictor<Real>>;

  /// `predictors` has one for each part.
  Run(ModelColumn* column, const std::vector<RowSummary>& parts, std::vector<Predictor> predictors,
      const RunOptions& options)
      : ranks_(options.ranks),
        column_(ranks_.rank() == 0 ? column : nullptr),
        parts_(parts),
        predictors_(std::move(predictors)),
        options_(options) {
    for (std::size_t part = 0; part < parts.size(); ++part) {
      block_rows_.push_back(plan_rows(part));
      total_ += samples(part, rows_of(part));
    }
    // The others' limits on memory may be lower.
    for (std::int64_t& rows : block_rows_) rows = -ranks_.maximum(-rows);
  }

  PredictionSummary stream() {
    Step step = first_step();
    // Before the first write, since a device may lack the memory.
    if (step.rows > 0) start(step.part);
    if (options_.progress && step.rows > 0) options_.progress(0);
    ranks_.throw_if_any_failed();
    if (column_ != nullptr) {
      const Timed timed(summary_.file_s);
      column_->begin();
      read(step, blocks_[0].rows);
    }
    Step before;
    std::vector<VisibilityRow> next_rows;
    for (int turn = 0; before.rows > 0 || step.rows > 0; turn ^= 1) {
      const Step next = step_at(step.part, step.first_row + step.rows);
      // On an exception the future's destructor waits for the thread, before the blocks go.
      std::future<void> file_work;
      if (column_ != nullptr) {
        file_work = std::async(std::launch::async, [&] {
          const Timed timed(summary_.file_s);
          if (before.rows > 0) column_->write(before.part, blocks_[turn ^ 1]);
          read(next, next_rows);
        });
      }
      if (step.rows > 0) compute(step, blocks_[turn]);
      if (file_work.valid()) file_work.get();
      blocks_[turn ^ 1].rows.swap(next_rows);
      if (options_.progress && step.rows > 0) options_.progress(done_ / total_);
      before = std::exchange(step, next);
    }
    if (column_ != nullptr) column_->finish();
    return summary_;
  }

 private:
  /// A block; none if it has no rows.
  struct Step {
    std::size_t part = 0;
    std::int64_t first_row = 0;
    std::int64_t rows = 0;
  };

  const VisibilityHeader& header(std::size_t part) const { return *parts_[part].header; }
  std::int64_t rows_of(std::size_t part) const { return header(part).rows; }
  std::int64_t row_size(std::size_t part) const {
    return std::ssize(header(part).frequency_hz) * std::ssize(header(part).correlations);
  }
  double samples(std::size_t part, std::int64_t rows) const { return static_cast<double>(rows * row_size(part)); }

  /// The first rank's slice is the largest.
  std::int64_t slice_start(std::int64_t rows, int rank) const {
    return (rows * rank + ranks_.count() - 1) / ranks_.count();
  }

  /// Of all ranks' slices together, as the first's memory allows.
  std::int64_t plan_rows(std::size_t part) const {
    const BlockCosts costs = predictors_[part]->plan(parts_[part], options_.max_memory_bytes);
    // Two blocks, the column's copy of one in either precision, and three lists of rows.
    const std::int64_t held_bytes =
        row_size(part) * std::int64_t{4 * sizeof(Real) + 16} + std::int64_t{3 * sizeof(VisibilityRow)};
    const std::int64_t room = options_.max_memory_bytes - costs.fixed_bytes, ranks = ranks_.count();
    require(room >= costs.row_bytes + held_bytes, "the memory limit is ", options_.max_memory_bytes,
            " bytes, but this prediction needs ", (costs.fixed_bytes + costs.row_bytes + held_bytes) / (1 << 20) + 1,
            " MiB or more");
    const std::int64_t slice = std::min(room / (costs.row_bytes + ranks * held_bytes), costs.best_rows);
    return std::min(slice > 0 ? slice * ranks : (room - costs.row_bytes) / held_bytes, rows_of(part));
  }

  Step step_at(std::size_t part, std::int64_t row) const {
    for (; part < parts_.size() && row >= rows_of(part); ++part) row -= rows_of(part);
    if (part == parts_.size()) return {part, 0, 0};
    return {part, row, std::min(block_rows_[part], rows_of(part) - row)};
  }

  /// The progress is of what is left to do.
  Step first_step() {
    const Step step = step_at(0, ranks_.maximum(column_ != nullptr ? column_->rows_done() : 0));
    for (std::size_t part = 0; part < step.part; ++part) total_ -= samples(part, rows_of(part));
    if (step.rows > 0) total_ -= samples(step.part, step.first_row);
    return step;
  }

  void read(const Step& step, std::vector<VisibilityRow>& rows) const {
    if (step.rows > 0) column_->visibilities().parts[step.part]->read_rows(step.first_row, step.rows, rows);
  }

  void start(std::size_t part) {
    if (started_ == part) return;
    // One that no later part needs gives up its memory.
    if (started_) predictors_[*started_].reset();
    predictors_[part]->start(parts_[part], slice_start(block_rows_[part], 1), options_.max_memory_bytes);
    started_ = part;
  }

  /// On the first rank `block` has all the step's rows, and gets all its samples. On the others it holds their slice.
  void compute(const Step& step, VisibilityBlock<Real>& block) {
    const Timed timed(summary_.computing_s);
    start(step.part);
    const std::int64_t width = row_size(step.part);
    const auto slice_of = [&](auto& values, int rank, std::int64_t per_row) {
      const std::int64_t first = slice_start(step.rows, rank), count = slice_start(step.rows, rank + 1) - first;
      return std::span(values).subspan(ranks_.rank() == 0 ? first * per_row : 0, count * per_row);
    };
    const std::int64_t held = ranks_.rank() == 0 ? step.rows : slice_start(step.rows, 1);
    block.range = {step.first_row, step.rows, 0, std::ssize(header(step.part).frequency_hz)};
    block.rows.resize(held);
    block.vis.resize(held * width);
    const std::span<VisibilityRow> rows = slice_of(block.rows, ranks_.rank(), 1);
    const std::span<std::complex<Real>> vis = slice_of(block.vis, ranks_.rank(), width);

    scatter(ranks_, 1, {std::as_writable_bytes(rows)},
            [&](int rank) { return Buffers{std::as_writable_bytes(slice_of(block.rows, rank, 1))}; });
    if (!rows.empty()) predict_slice(step.part, rows, vis);
    gather(ranks_, 1, {std::as_writable_bytes(vis)},
           [&](int rank) { return Buffers{std::as_writable_bytes(slice_of(block.vis, rank, width))}; }, {});
    summary_.rows += step.rows;
    done_ += samples(step.part, step.rows);
  }

  void predict_slice(std::size_t part, std::span<VisibilityRow> rows, std::span<std::complex<Real>> vis) const {
    std::vector<std::int64_t> unplaced;
    for (std::int64_t k = 0; k < std::ssize(rows); ++k) {
      Vector3& uvw = rows[k].uvw_m;
      if (std::isfinite(uvw[0] + uvw[1] + uvw[2])) continue;
      uvw = {};
      unplaced.push_back(k);
    }
    predictors_[part]->predict(rows, vis);
    for (const std::int64_t k : unplaced) std::fill_n(&vis[k * row_size(part)], row_size(part), 0);
  }

  const Ranks& ranks_;
  ModelColumn* column_;
  const std::vector<RowSummary>& parts_;
  std::vector<Predictor> predictors_;
  const RunOptions& options_;
  std::vector<std::int64_t> block_rows_;
  std::optional<std::size_t> started_;
  std::array<VisibilityBlock<Real>, 2> blocks_;
  double total_ = 0;
  double done_ = 0;
  PredictionSummary summary_;
};

/// Puts each part's predictor in the column's frame, and tells the column which frame its model will be in.
template <class Real>
void match_frames(ModelColumn* column, const std::vector<RowSummary>& parts, const SkyPredictionSettings& settings,
                  bool polarised, const Ranks& ranks, std::vector<typename Run<Real>::Predictor>& predictors) {
  const auto is_on_feeds = [&](const RowSummary& part) {
    return natural_frame(*part.header, settings) != PolarisationFrame::sky;
  };
  if (ranks.rank() == 0 && (polarised || std::ranges::any_of(parts, is_on_feeds))) require_sure_frame(*column);
  std::optional<PolarisationFrame> wanted = ranks.rank() == 0 ? column->frame_to_match() : std::nullopt;
  const std::int64_t code = ranks.maximum(wanted ? static_cast<std::int64_t>(*wanted) : std::int64_t{-1});
  if (code >= 0) wanted = static_cast<PolarisationFrame>(code);
  PolarisationFrame common = PolarisationFrame::unknown;
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const FrameChange change = frame_change(parts[k], settings, polarised, wanted);
    // A drift scan among tracked fields may share their frame, since its mounts do not turn.
    if (common != PolarisationFrame::feeds) common = change.to;
    if (change.from == change.to) continue;
    predictors[k] = make_turned_predictor<Real>(predictors[k], antennas_of(*parts[k].header, settings), change);
  }
  if (ranks.rank() == 0) column->set_frame(common);
}

template <class Real>
PredictionSummary predict_sky(const Sky& sky, ModelColumn* column, const SkyPredictionSettings& settings,
                              const RunOptions& options) {
  std::deque<VisibilityHeader> centred;
  std::vector<RowSummary> parts;
  if (options.ranks.rank() == 0) {
    parts = survey_parts(column, settings.beam_at_phase_centre ? &centred : nullptr);
    settle_horizon(parts, settings.simulation ? &settings.simulation->observation : nullptr);
    require_same_feed_angles(parts, settings);
    check_predicted_sky(sky, parts, settings, largest_number(options.precision));
  }
  const std::vector<VisibilityHeader> headers = broadcast_summaries(options.ranks, parts);
  std::vector<typename Run<Real>::Predictor> predictors;
  {
    const typename Run<Real>::Predictor steady = make_sky_predictor<Real>(sky, settings);
    const typename Run<Real>::Predictor changing = make_beam_predictor<Real>(sky, settings, {settings, parts});
    for (const RowSummary& part : parts) predictors.push_back(needs_simulator(sky, part, settings) ? changing : steady);
  }
  match_frames<Real>(column, parts, settings, std::ranges::any_of(sky.sources, is_polarised), options.ranks,
                     predictors);
  return Run<Real>(column, parts, std::move(predictors), options).stream();
}

template <class Real>
PredictionSummary predict_image(const ImageModel& model, ModelColumn* column, const ImagePredictionSettings& settings,
                                const RunOptions& options) {
  const double tolerance = settings.tolerance.value_or(std::is_same_v<Real, float> ? 1e-5 : 1e-10);
  std::vector<RowSummary> parts;
  if (options.ranks.rank() == 0) {
    parts = survey_parts(column);
    settle_horizon(parts, nullptr);
  }
  const std::vector<VisibilityHeader> headers = broadcast_summaries(options.ranks, parts);
  std::vector<typename Run<Real>::Predictor> predictors(parts.size(), make_image_predictor<Real>(model, tolerance));
  check_predicted_images(model, parts, settings, tolerance);
  const auto is_q_or_u = [](const ModelPlane& plane) { return plane.stokes == 1 || plane.stokes == 2; };
  match_frames<Real>(column, parts, {}, std::ranges::any_of(model.planes, is_q_or_u), options.ranks, predictors);
  return Run<Real>(column, parts, std::move(predictors), options).stream();
}

}  // namespace
}  // namespace detail

PredictionSummary predict(const Sky& sky, ModelColumn* column, const SkyPredictionSettings& settings,
                          const RunOptions& options) {
  PredictionSummary summary;
  options.ranks.collectively([&] {
    summary = options.precision == FloatWidth::single_precision
                  ? detail::predict_sky<float>(sky, column, settings, options)
                  : detail::predict_sky<double>(sky, column, settings, options);
  });
  return summary;
}

PredictionSummary predict(const ImageModel& model, ModelColumn* column, const ImagePredictionSettings& settings,
                          const RunOptions& options) {
  PredictionSummary summary;
  options.ranks.collectively([&] {
    summary = options.precision == FloatWidth::single_precision
                  ? detail::predict_image<float>(model, column, settings, options)
                  : detail::predict_image<double>(model, column, settings, options);
  });
  return summary;
}

}  // namespace fringekit
