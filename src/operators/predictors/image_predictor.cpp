// Predicts from images by degridding. The rows are turned to the model's own centre, and the phases turned back.

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "fringekit/imaging/gridder.hpp"
#include "operators/predictors/correlation_mixer.hpp"
#include "operators/predictors/sky_predictor.hpp"
#include "operators/scene/checks.hpp"

namespace fringekit::detail {
namespace {

/// Neighbouring channels that take the same plane.
struct PlaneRun {
  const ModelPlane* plane;
  Index first_channel;
  Index channels;
};

template <class Real>
struct ShiftPhases {
  const double* delay_m;
  const double* frequency_hz;
  Index channels;
  Complex<Real>* vis;

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    vis[item] *= math::phasor<Real>(delay_m[item / channels] * (frequency_hz[item % channels] / light_speed_m_per_s));
  }
};

template <class Real>
class ImagePredictor final : public SkyPredictor<Real> {
 public:
  // The gridder's rows are the model's y, and its columns x. Its l and m grow with them, whichever way the model's do.
  ImagePredictor(const RunExec& exec, const ImageModel& model, double tolerance)
      : exec_(exec),
        grid_(model.grid),
        shape_{grid_.height + grid_.height % 2, grid_.width + grid_.width % 2},
        y_sign_(grid_.step_m < 0 ? -1 : 1),
        x_sign_(grid_.step_l < 0 ? -1 : 1),
        geometry_{y_sign_ * grid_.step_m, x_sign_ * grid_.step_l,
                  y_sign_ * (grid_.first_m + 0.5 * static_cast<double>(shape_.rows) * grid_.step_m),
                  x_sign_ * (grid_.first_l + 0.5 * static_cast<double>(shape_.columns) * grid_.step_l)},
        tolerance_(tolerance) {
    require(tolerance >= finest_tolerance<Real> && tolerance <= coarsest_tolerance, "the tolerance is ", tolerance,
            "; expected ", finest_tolerance<Real>, " to ", coarsest_tolerance, " in this precision");
    for (const ModelPlane& plane : model.planes) {
      require(plane.stokes >= 0 && plane.stokes < 4, plane.name, ": is not of Stokes I, Q, U or V");
      const std::vector<double> pixels = plane.read();
      require(std::ssize(pixels) == grid_.width * grid_.height, plane.name, ": does not have the grid's size");
      const auto holds = [](double jy) { return std::abs(jy) <= std::numeric_limits<Real>::max(); };
      require(std::all_of(pixels.begin(), pixels.end(), holds), plane.name, ": has a pixel that is not finite");
      const bool blank = std::all_of(pixels.begin(), pixels.end(), [](double jy) { return jy == 0; });
      planes_.push_back({&plane, blank});
    }
    if (std::all_of(planes_.begin(), planes_.end(), [](const Plane& plane) { return plane.blank; })) {
      warn("every pixel is 0, so the model is 0");
    }
  }

  // A run that ends in an exception may leave work queued that reads these arrays.
  ~ImagePredictor() override { exec_.fence(); }

  PredictorCosts costs(const RowSummary& part, Index /*memory_bytes*/) const override {
    const Index pixels = shape_.rows * shape_.columns, channels = std::ssize(part.header->frequency_hz);
    const std::vector<PlaneRun> runs = runs_of(*part.header);
    const Index widest = widest_run(runs);
    const auto gridder_bytes = [&](Index samples) {
      return Gridder<Real>::scratch_bytes(geometry_, shape_, {tolerance_, samples});
    };
    constexpr Index some = Index{1} << 20;
    const Index sample_bytes = std::max<Index>((gridder_bytes(2 * some) - gridder_bytes(some)) / some, 0) + 1;
    PredictorCosts costs;
    costs.fixed = {pixels * Index{sizeof(Real) + sizeof(double)},
                   gridder_bytes(some) - some * (sample_bytes - 1) + pixels * Index{sizeof(Real)}};
    costs.per_row =
        MemoryUse{32, 32 + widest * (sample_bytes + Index{sizeof(Complex<Real>)})} + CorrelationMixer<Real>::row_bytes;
    // Each block pays for all the transforms, so it should hold several samples for each pixel.
    costs.best_rows = std::max<Index>(std::max(4 * pixels / widest, (Index{1} << 18) / channels), 1);
    costs.best_cache_bytes = planes_to_cache(runs) * plane_bytes();
    return costs;
  }

  void start(const RowSummary& part, const FrameChange& turning, Index rows, Index /*memory_bytes*/) override {
    gridder_.reset();
    cached_.clear();
    vis_ = {};
    header_ = part.header;
    drifting_axes_.emplace();
    runs_ = runs_of(*header_);
    const Index samples = rows * widest_run(runs_);
    gridder_.emplace(exec_, geometry_, shape_, GridderOptions{tolerance_, samples});
    if (loaded_ == nullptr) pixels_ = {exec_, "model_pixels", shape_.rows * shape_.columns};
    frequency_hz_ = {exec_, "frequencies", header_->frequency_hz};
    coordinates_ = {exec_, "rows", 4 * rows};
    vis_ = allocate<Complex<Real>*>(exec_, "fringekit::predict::degridded", samples);
    mixer_.emplace(exec_, part, turning, rows);
  }

  void fill_cache(Index bytes) override {
    const Index count = std::min(planes_to_cache(runs_), bytes / plane_bytes());
    for (const PlaneRun& run : runs_) {
      if (std::ssize(cached_) == count || cached_.contains(run.plane)) continue;
      const Array<Real*> copy =
          allocate<Real*>(exec_, "fringekit::predict::cached_plane", shape_.rows * shape_.columns);
      Kokkos::deep_copy(exec_, copy, Array<const Real*>(device_pixels(*run.plane), copy.size()));
      cached_[run.plane] = copy;
    }
  }

  void add_to(const DeviceBlock<Real>& block) override {
    const Index rows = std::ssize(block.rows);
    load_rows(block.rows);
    mixer_->load_rows(block.rows);
    for (const PlaneRun& run : runs_) {
      const Real* const pixels = device_pixels(*run.plane);
      Sampling<Real> sampling;
      sampling.uvw_m = Coordinates<>(coordinates_.device(), rows, 3);
      sampling.frequency_hz = Frequencies<>(frequency_hz_.device(run.first_channel), run.channels);
      gridder_->set_sampling(sampling);
      gridder_->degrid(Array<const Real**>(pixels, shape_.rows, shape_.columns),
                       Array<Complex<Real>**>(vis_.data(), rows, run.channels));
      Kokkos::parallel_for(
          "fringekit::predict::shift_phases", Range<RunExec>(exec_, 0, rows * run.channels),
          ShiftPhases<Real>{coordinates_.device(3 * rows), sampling.frequency_hz.data(), run.channels, vis_.data()});
      mixer_->add_stokes(vis_.data(), run.plane->stokes, {run.first_channel, run.channels}, block);
    }
  }

 private:
  struct Plane {
    const ModelPlane* model;
    bool blank;
  };

  std::vector<PlaneRun> runs_of(const VisibilityHeader& header) const {
    std::vector<PlaneRun> runs;
    for (int stokes = 0; stokes < 4; ++stokes) {
      for (Index channel = 0; channel < std::ssize(header.frequency_hz); ++channel) {
        const auto distance = [&](const Plane& plane) {
          const double hz = plane.model->frequency_hz;
          return std::pair(std::abs(hz - header.frequency_hz[channel]), hz);
        };
        const Plane* nearest = nullptr;
        for (const Plane& plane : planes_) {
          if (plane.model->stokes == stokes && (nearest == nullptr || distance(plane) < distance(*nearest)))
            nearest = &plane;
        }
        if (nearest == nullptr || nearest->blank) continue;
        if (runs.empty() || runs.back().plane != nearest->model ||
            runs.back().first_channel + runs.back().channels != channel) {
          runs.push_back({nearest->model, channel, 0});
        }
        ++runs.back().channels;
      }
    }
    return runs;
  }

  static Index widest_run(const std::vector<PlaneRun>& runs) {
    Index widest = 1;
    for (const PlaneRun& run : runs) widest = std::max(widest, run.channels);
    return widest;
  }

  /// One plane needs no place in the cache, since it can stay where it was uploaded.
  static Index planes_to_cache(const std::vector<PlaneRun>& runs) {
    std::set<const ModelPlane*> planes;
    for (const PlaneRun& run : runs) planes.insert(run.plane);
    return std::max<Index>(std::ssize(planes) - 1, 0);
  }

  Index plane_bytes() const { return shape_.rows * shape_.columns * Index{sizeof(Real)}; }

  /// Reads and uploads the plane, unless the device has it.
  const Real* device_pixels(const ModelPlane& plane) {
    if (const auto cached = cached_.find(&plane); cached != cached_.end()) return cached->second.data();
    if (loaded_ == &plane) return pixels_.device();
    const std::vector<double> pixels = plane.read();
    for (Index y = 0; y < grid_.height; ++y) {
      std::copy_n(pixels.begin() + y * grid_.width, grid_.width, pixels_.host(y * shape_.columns));
    }
    pixels_.upload(exec_);
    exec_.fence();
    loaded_ = &plane;
    return pixels_.device();
  }

  /// The model's l, m and n axes in ICRS.
  Axes model_axes() const {
    const double sine = std::sin(grid_.turn_rad), cosine = std::cos(grid_.turn_rad);
    return project_each(transposed(tangent_axes(grid_.centre.ra_rad, grid_.centre.dec_rad)),
                        Axes{{cosine, -sine, 0}, {sine, cosine, 0}, {0, 0, 1}});
  }

  /// How the apparent direction, along east, north and up, changes with the model's l, m and n. Aberration stretches
  /// the image as well as moving it, and these hold that to first order in l and m.
  Axes drifting_axes(const JulianDate& time) const {
    const ObserverFrame frame(time, header_->earth, header_->telescope.centre_itrf_m);
    const Axes model = model_axes(), to_icrs = transposed(model);
    const auto slope = [&](double l, double m) {
      constexpr double step = 1e-3;
      const double n = std::sqrt(1 - step * step);
      Vector3 change = frame.apparent_enu(project(to_icrs, {step * l, step * m, n}));
      const Vector3 behind = frame.apparent_enu(project(to_icrs, {-step * l, -step * m, n}));
      for (int k = 0; k < 3; ++k) change[k] = (change[k] - behind[k]) / (2 * step);
      return change;
    };
    return {slope(1, 0), slope(0, 1), frame.apparent_enu(model.z)};
  }

  void load_rows(std::span<const VisibilityRow> rows) {
    const Index count = std::ssize(rows);
    const std::optional<Direction>& centre = header_->phase_centre;
    const Axes tracked = centre ? project_each(tangent_axes(centre->ra_rad, centre->dec_rad), model_axes()) : Axes{};
    for (Index k = 0; k < count; ++k) {
      const JulianDate& time = rows[k].time;
      const Vector3 own = usable_uvw_m(rows[k]);
      const Vector3 uvw =
          project(centre ? tracked : drifting_axes_->at(time, [&] { return drifting_axes(time); }), own);
      // The gridder's phase has the other sign in l and m, and the same in n.
      const Vector3 turned{-y_sign_ * uvw[1], -x_sign_ * uvw[0], uvw[2]};
      std::copy(turned.begin(), turned.end(), coordinates_.host(3 * k));
      *coordinates_.host(3 * count + k) = uvw[2] - (centre ? own[2] : 0);
    }
    coordinates_.upload(exec_);
  }

  RunExec exec_;
  PixelGrid grid_;
  ImageShape shape_;
  double y_sign_;
  double x_sign_;
  ImageGeometry geometry_;
  double tolerance_;
  std::vector<Plane> planes_;
  const ModelPlane* loaded_ = nullptr;
  StagedArray<Real> pixels_;
  std::map<const ModelPlane*, Array<Real*>> cached_;

  const VisibilityHeader* header_ = nullptr;
  std::optional<TimeCache<Axes>> drifting_axes_;
  std::vector<PlaneRun> runs_;
  std::optional<Gridder<Real>> gridder_;
  StagedArray<double> frequency_hz_;
  StagedArray<double> coordinates_;  // The rows' uvw for the gridder, and then the delays that take them back.
  Array<Complex<Real>*> vis_;
  std::optional<CorrelationMixer<Real>> mixer_;
};

}  // namespace

template <class Real>
std::unique_ptr<SkyPredictor<Real>> make_image_predictor(const RunExec& exec, const ImageModel& model,
                                                         double tolerance) {
  return std::make_unique<ImagePredictor<Real>>(exec, model, tolerance);
}

template std::unique_ptr<SkyPredictor<float>> make_image_predictor(const RunExec&, const ImageModel&, double);
template std::unique_ptr<SkyPredictor<double>> make_image_predictor(const RunExec&, const ImageModel&, double);

}  // namespace fringekit::detail
