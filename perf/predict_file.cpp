// The pipeline's prediction into a file, with and without a beam. Opening the file and writing to it are inside the
// time.

#include "cases.hpp"
#include "fringekit/io/column.hpp"
#include "fringekit/io/visibilities.hpp"
#include "fringekit/pipeline/predict.hpp"
#include "observations.hpp"

namespace fringekit::perf {
namespace {

enum class BeamKind { none, gaussian, mixed, aperture };

/// Rows for a prediction to fill.
void write_rows(Simulation simulation, const std::filesystem::path& path, const RunOptions& options) {
  simulation.sky.sources.resize(1);
  simulate(simulation, *create_visibilities(path, true), options);
}

void run(benchmark::State& state, const ObservationSize& size, BeamKind beam, bool single) {
  Simulation simulation = simulation_of(size);
  simulation.observation.conventions = Conventions::standard;
  simulation.observation.smearing = false;
  simulation.shared_horizon = false;
  if (beam == BeamKind::none) simulation.beams.clear();
  if (beam == BeamKind::gaussian) simulation.beams = {GaussianBeam{0.02, size.frequency_hz}};
  if (beam == BeamKind::mixed) {
    simulation.beams = {GaussianBeam{0.02, size.frequency_hz}, GaussianBeam{0.03, size.frequency_hz}};
    int count = 0;
    for (Antenna& antenna : simulation.telescope.antennas) antenna.type = count++ % 2;
  }
  RunOptions options;
  options.precision = single ? FloatWidth::single_precision : FloatWidth::double_precision;
  SkyPredictionSettings settings;
  settings.beams = simulation.beams;
  settings.antennas = simulation.telescope.antennas;
  ColumnUpdate update;
  update.column = "DATA";
  update.overwrite = true;

  const ScratchFolder folder;
  const auto path = folder.path / "rows.uvh5";
  write_rows(simulation, path, options);
  const auto call = [&] {
    const RunTimes times = predict(simulation.sky, *open_model_column(path, update), settings, options).times;
    state.counters["computing_ms"] = 1e3 * times.computing_s;
  };
  call();
  for ([[maybe_unused]] auto iteration : state) call();
  state.counters["terms"] = size.terms();
  // UVH5 holds a time to 40 microseconds, in which the feeds and the beams move.
  report_error(state, sampled_error(simulation, path), single ? 1e-4 : 1e-7);
}

void add(const std::string& name, const ObservationSize& size, BeamKind beam) {
  const Cost cost{size.terms() * (beam == BeamKind::none ? 1e-8 : 6e-8), 10 * size.samples() * 64};
  add_benchmark(name + "/f32", cost, [=](benchmark::State& state) { run(state, size, beam, true); });
  add_benchmark(name + "/f64", cost, [=](benchmark::State& state) { run(state, size, beam, false); });
}

void add_beams(const std::string& prefix, int stations, int elements, int sources, int channels, int times) {
  const ObservationSize dishes{stations, 4e3, 0, sources, 0.02, 1.4e9, 2e5, channels, times};
  add(prefix + "predict_file/no_beam", dishes, BeamKind::none);
  add(prefix + "predict_file/gaussian_beam", dishes, BeamKind::gaussian);
  add(prefix + "predict_file/mixed_beams", dishes, BeamKind::mixed);
  add(prefix + "predict_file/aperture_beam", {stations, 4e3, elements, sources, 0.1, 1.5e8, 1e5, channels, times},
      BeamKind::aperture);
}

[[maybe_unused]] const bool registered = [] {
  add_beams("", 64, 256, 16384, 64, 8);
  add_beams(quick, 16, 16, 256, 16, 2);
  return true;
}();

}  // namespace
}  // namespace fringekit::perf
