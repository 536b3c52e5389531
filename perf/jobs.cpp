// The jobs as whole processes, with the input in the page cache and no earlier output.

#include <array>
#include <cmath>
#include <optional>

#include "cases.hpp"
#include "fringekit/io/image_model.hpp"
#include "image_error.hpp"
#include "job_inputs.hpp"
#include "observations.hpp"
#include "process.hpp"

namespace fringekit::perf {
namespace {

/// A simulated file of visibilities, in a folder with the files that it was made from.
struct Input {
  Input(const FieldSize& size, const std::string& format) : size(size), format(format) {
    write_field(size, folder.path);
    run_process({fringekit_program(), "simulate", folder.path / "run.toml", "--output", visibilities});
  }

  FieldSize size;
  std::string format;
  ScratchFolder folder;
  std::filesystem::path visibilities = folder.path / ("field." + format);
};

/// Benchmarks that follow one another share an input. Only the latest is kept, because they are large.
const Input& shared_input(const FieldSize& size, const std::string& format) {
  static std::optional<Input> latest;
  if (!latest || latest->size != size || latest->format != format) latest.emplace(size, format);
  return *latest;
}

/// Reads a file, or all the files of a folder, with `cat`. That also brings them into the page cache.
double read_with_cat(const std::filesystem::path& path) {
  return measure_process({"sh", "-c", R"(find "$0" -type f -exec cat {} + >/dev/null)", path}).seconds;
}

/// Takes the time of the job's process as that of the present iteration.
void time_job(benchmark::State& state, const Command& command) {
  const ProcessUsage usage = measure_process(command);
  state.SetIterationTime(usage.seconds);
  double& peak_bytes = state.counters["peak_memory_bytes"].value;
  peak_bytes = std::max(peak_bytes, usage.peak_memory_bytes);
}

void image(benchmark::State& state, const Input& input, const ImageSize& size) {
  const ScratchFolder folder;
  const auto output = folder.path / "image.fits";
  Command command{fringekit_program(), "image", input.visibilities, "--output", output};
  command.insert(command.end(), {"--size", std::to_string(size.pixels)});
  command.insert(command.end(), {"--scale", std::to_string(size.pixel_arcsec) + "arcsec"});
  if (size.channels_per_plane < input.size.channels) {
    command.insert(command.end(), {"--channels-per-plane", std::to_string(size.channels_per_plane)});
  }

  read_with_cat(input.visibilities);
  state.counters["read_ms"] = 1e3 * read_with_cat(input.visibilities);
  for ([[maybe_unused]] auto iteration : state) {
    std::filesystem::remove(output);
    time_job(state, command);
  }
  state.counters["samples"] = input.size.samples();
  report_error(state, sampled_image_error(input.visibilities, output, size), 1e-4);
}

double mean_over_planes(const ImageModel& image, double (*of_pixel)(double)) {
  double sum = 0;
  for (const ModelPlane& plane : image.planes) {
    for (const double pixel : plane.read()) sum += of_pixel(pixel);
  }
  return sum / static_cast<double>(image.planes.size());
}

/// The error is that of the model's total flux, in the mean over the band.
void clean(benchmark::State& state, const Input& input, const ImageSize& size, bool multiscale) {
  const ScratchFolder folder;
  Command command{fringekit_program(), "image", input.visibilities, "--clean", "--robust", "0", "--subbands", "4"};
  command.insert(command.end(),
                 {"--spectral-terms", "2", "--auto-mask", "4", "--auto-threshold", "1", "--mgain", "0.8"});
  command.insert(command.end(),
                 {"--size", std::to_string(size.pixels), "--scale", std::to_string(size.pixel_arcsec) + "arcsec"});
  if (multiscale) command.emplace_back("--multiscale");
  const auto path_of = [&](const std::string& output) { return folder.path / (output + ".fits"); };
  const std::array<std::string, 4> outputs{"output", "model", "residual", "psf"};
  for (const std::string& output : outputs) command.insert(command.end(), {"--" + output, path_of(output)});

  read_with_cat(input.visibilities);
  for ([[maybe_unused]] auto iteration : state) {
    for (const std::string& output : outputs) std::filesystem::remove(path_of(output));
    time_job(state, command);
  }
  double sky_jy = 0;
  const Simulation simulation = field_simulation(input.size, false);
  const Observation& band = simulation.observation;
  for (int channel = 0; channel < input.size.channels; ++channel) {
    const double hz = band.first_frequency_hz + channel * band.channel_width_hz;
    for (const Source& source : simulation.sky.sources) sky_jy += flux_at(source, hz)[0] / input.size.channels;
  }
  const double model_jy = mean_over_planes(open_image_model({path_of("model")}), [](double jy) { return jy; });
  const double squares = mean_over_planes(open_image_mask(path_of("residual")), [](double jy) { return jy * jy; });
  state.counters["model_jy"] = model_jy;
  state.counters["residual_rms_jy"] = std::sqrt(squares) / size.pixels;
  report_error(state, std::abs(model_jy / sky_jy - 1), 0.04);
}

/// Each run makes a new column in a new copy of the input. `model` differs from the input's size only in its sky.
void predict(benchmark::State& state, const Input& input, const FieldSize& model, bool with_beam) {
  const ScratchFolder folder;
  write_field_sky(model, folder.path);
  const auto copy = folder.path / input.visibilities.filename();
  Command command{fringekit_program(), "predict", copy, "--sky", folder.path / "sky.txt"};
  if (with_beam) command.insert(command.end(), {"--beam", input.folder.path / "beam.toml"});

  double copying_s = 0;
  read_with_cat(input.visibilities);
  for ([[maybe_unused]] auto iteration : state) {
    std::filesystem::remove_all(copy);
    copying_s += measure_process({"cp", "-R", input.visibilities, copy}).seconds;
    // Otherwise the job would wait for the copy to reach the disk, as well as for its own column.
    run_process({"find", copy, "-type", "f", "-exec", "sync", "{}", "+"});
    read_with_cat(copy);
    time_job(state, command);
  }
  state.counters["copy_ms"] = benchmark::Counter(1e3 * copying_s, benchmark::Counter::kAvgIterations);
  state.counters["terms"] = model.samples() * model.sources;
  report_error(state, sampled_error(field_simulation(model, with_beam), copy, "MODEL_DATA"), 1e-5);
}

void drift(benchmark::State& state, const FieldSize& size) {
  const ScratchFolder folder;
  write_drift(size, folder.path);
  const auto output = folder.path / "drift.uvh5";
  for ([[maybe_unused]] auto iteration : state) {
    std::filesystem::remove(output);
    time_job(state, {fringekit_program(), "simulate", folder.path / "run.toml", "--output", output});
  }
  state.counters["terms"] = size.samples() * size.sources / 2;
  report_error(state, sampled_error(drift_simulation(size), output), 1e-5);
}

void add_drift(const std::string& name, const FieldSize& size) {
  const Cost cost{1e-6 * size.sources * size.times * size.channels, 32 * size.samples() + 300.0 * size.sources};
  add_self_timed_benchmark(name, cost, [size](benchmark::State& state) { drift(state, size); });
}

/// Registers the jobs on one input.
struct Jobs {
  FieldSize field;
  std::string format;

  void add_image(const std::string& name, const ImageSize& size) const {
    const int planes = field.channels / size.channels_per_plane;
    add(name, 5e-7 * (field.samples() + 1.0 * planes * size.pixels * size.pixels),
        [size](benchmark::State& state, const Input& input) { image(state, input, size); });
  }

  void add_clean(const std::string& name, const ImageSize& size, bool multiscale) const {
    add(name, 1e-5 * field.samples() + (multiscale ? 2e-4 : 4e-5) * size.pixels * size.pixels,
        [=](benchmark::State& state, const Input& input) { clean(state, input, size, multiscale); });
  }

  void add_predict(const std::string& name, bool with_beam) const {
    add(name, with_beam ? 2 * summing_core_s() : summing_core_s(),
        [with_beam](benchmark::State& state, const Input& input) { predict(state, input, input.size, with_beam); });
  }

  void add_points(const std::string& name, int points) const {
    FieldSize model = field;
    model.sources = points;
    model.has_gaussians = false;
    add(name, 1e-5 * field.samples() + 3e-5 * points,
        [model](benchmark::State& state, const Input& input) { predict(state, input, model, false); });
  }

 private:
  double summing_core_s() const { return 2e-9 * field.samples() * field.sources; }

  void add(const std::string& name, double core_s, std::function<void(benchmark::State&, const Input&)> job) const {
    // The input has to be simulated too. The page cache must hold it, a copy and a new column, at 32 bytes a sample.
    const Cost cost{core_s + summing_core_s(), 3 * 32 * field.samples()};
    add_self_timed_benchmark(name, cost, [own = *this, job = std::move(job)](benchmark::State& state) {
      job(state, shared_input(own.field, own.format));
    });
  }
};

void add_jobs(const std::string& prefix, const FieldSize& field, int pixels, double pixel_arcsec) {
  const ImageSize one_plane{pixels, pixel_arcsec, field.channels};
  FieldSize longer = field;
  longer.times *= 10;
  const auto add_longer = [&](const std::string& format) {
    const Jobs jobs{longer, format};
    jobs.add_image(prefix + "job/image_10x/" + format, one_plane);
    jobs.add_predict(prefix + "job/predict_10x/" + format, false);
  };
  if (FRINGEKIT_CASACORE != 0) {
    const Jobs jobs{field, "ms"};
    jobs.add_image(prefix + "job/image", one_plane);
    jobs.add_image(prefix + "job/cube", {pixels, pixel_arcsec, 4});
    jobs.add_predict(prefix + "job/predict", false);
    jobs.add_predict(prefix + "job/predict_beam", true);
    // The quick field is too shallow for CLEAN to find most of its flux.
    if (prefix.empty()) jobs.add_clean("job/clean", one_plane, false);
    if (prefix.empty()) jobs.add_clean("job/multiscale", one_plane, true);
    jobs.add_points(prefix + "job/million", 500 * field.sources);
    add_longer("ms");
  }
  add_longer("uvh5");
}

[[maybe_unused]] const bool registered = [] {
  add_jobs("", {.dishes = 64, .radius_m = 4e3, .sources = 2000, .channels = 64, .times = 240}, 4096, 1.5);
  add_jobs(quick, {.dishes = 16, .radius_m = 250, .sources = 100, .channels = 16, .times = 24}, 256, 24);
  add_drift("job/drift", {.dishes = 350, .radius_m = 0, .sources = 3'145'728, .channels = 64, .times = 16});
  add_drift(quick + "job/drift", {.dishes = 40, .radius_m = 0, .sources = 12'288, .channels = 4, .times = 2});
  return true;
}();

}  // namespace
}  // namespace fringekit::perf
