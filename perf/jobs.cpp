// `fringekit image` and `fringekit predict` as whole processes, with the input in the page cache and no earlier output.

#include <optional>

#include "cases.hpp"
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

/// Each run makes a new column in a new copy of the input.
void predict(benchmark::State& state, const Input& input, bool with_beam) {
  const ScratchFolder folder;
  const auto copy = folder.path / input.visibilities.filename();
  Command command{fringekit_program(), "predict", copy, "--sky", input.folder.path / "sky.txt"};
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
  state.counters["terms"] = input.size.samples() * input.size.sources;
  report_error(state, sampled_error(field_simulation(input.size, with_beam), copy, "MODEL_DATA"), 1e-5);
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

  void add_predict(const std::string& name, bool with_beam) const {
    add(name, with_beam ? 2 * summing_core_s() : summing_core_s(),
        [with_beam](benchmark::State& state, const Input& input) { predict(state, input, with_beam); });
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
    add_longer("ms");
  }
  add_longer("uvh5");
}

[[maybe_unused]] const bool registered = [] {
  add_jobs("", {.dishes = 64, .radius_m = 4e3, .sources = 2000, .channels = 64, .times = 240}, 4096, 1.5);
  add_jobs(quick, {.dishes = 16, .radius_m = 250, .sources = 100, .channels = 16, .times = 24}, 256, 24);
  return true;
}();

}  // namespace
}  // namespace fringekit::perf
