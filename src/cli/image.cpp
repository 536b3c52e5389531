#include "fringekit/pipeline/image.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <regex>
#include <utility>

#include "cli/cleaning.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/image_settings.hpp"
#include "cli/in_memory.hpp"
#include "cli/outputs.hpp"
#include "cli/shared_flags.hpp"
#include "cli/signals.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/io/configuration.hpp"
#include "fringekit/io/image.hpp"
#include "fringekit/io/image_model.hpp"
#include "fringekit/io/outputs.hpp"
#include "fringekit/io/provenance.hpp"
#include "fringekit/io/selection.hpp"
#include "fringekit/io/visibilities.hpp"
#include "fringekit/pipeline/runtime.hpp"
#include "fringekit/stream/headers.hpp"

namespace fringekit::cli {
namespace {

/// Puts the files' names in front of an InputError, because the pipeline does not know them. An error that is about
/// one of them, or about one of the `outputs`, has its name already.
template <class Call>
auto naming_the_files(const std::vector<std::string>& paths, const std::vector<std::string>& outputs,
                      const Call& call) {
  try {
    return call();
  } catch (const InputError& error) {
    const std::string_view problem = error.what();
    const auto is_named = [&](const std::string& path) { return problem.starts_with(path); };
    if (std::ranges::any_of(paths, is_named) || std::ranges::any_of(outputs, is_named)) throw;
    throw InputError(fmt::format("{}{}: {}", paths.front(),
                                 paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "", problem));
  }
}

/// A pattern in a shell does not find the parts that `simulate` has yet to finish. It does find those that an earlier
/// run left under the same name, with another number of parts.
void check_parts(const std::vector<std::string>& paths) {
  const std::regex part(R"(\.part\d+of(\d{1,9})\.\w+/*$)");
  std::map<std::pair<std::string, int>, int> given;
  for (const std::string& path : paths) {
    if (std::smatch found; std::regex_search(path, found, part)) ++given[{found.prefix(), std::stoi(found[1])}];
  }
  const auto mixed = std::ranges::adjacent_find(given, {}, [](const auto& entry) { return entry.first.first; });
  if (mixed != given.end()) {
    throw InputError(fmt::format(
        "{0}: the parts are of two runs, one in {1} parts and one in {2}; give those of one, as in {0}.part*of{2}.*",
        mixed->first.first, mixed->first.second, std::next(mixed)->first.second));
  }
  for (const auto& [whole, count] : given) {
    if (count < whole.second)
      detail::warn(fmt::format("imaging {} of the {} parts of {}", count, whole.second, whole.first));
  }
}

/// The files that are imaged together.
struct Inputs {
  /// Stands for arrays, whose samples may be on a device and so get no checksum.
  explicit Inputs(std::vector<VisibilitySource*> given)
      : windows(std::move(given)), history("From arrays in memory\n") {}

  Inputs(const ImageCommand& command, PolarisationFrame frame) {
    ReadOptions reading = parse_read_flags(command.reading);
    reading.polarisation_frame = frame;
    reading.separate_windows = command.window.has_value();
    require_distinct(command.visibilities);
    allow_many_open_files();
    for (const std::string& path : command.visibilities) {
      const VisibilitySet& set = sets.emplace_back(open_visibilities(path, command.column, reading));
      const std::vector<VisibilitySource*> own =
          naming_the_files({path}, {}, [&] { return choose_windows(set, command.field, command.window); });
      if (set.column != sets.front().column) {
        throw InputError(fmt::format("{}: would give its column {}, but {} its {}; choose one with --column", path,
                                     set.column, command.visibilities.front(), sets.front().column));
      }
      if (own.front()->header().rows > 0) require_same_field(path, own.front()->header());
      windows.insert(windows.end(), own.begin(), own.end());
      const auto sum =
          detail::checksum_of(own, detail::RowContent::samples, (1 << 20) / std::ssize(command.visibilities));
      checksums += sum.sha256;
      history += fmt::format("From {}, field {}, column {}; SHA-256 of {}:\n{}\n", path, own.front()->header().field,
                             set.column, sum.extent, sum.sha256);
    }
  }

  std::vector<VisibilitySet> sets;
  std::vector<VisibilitySource*> windows;
  std::string checksums;
  std::string history;

 private:
  void require_same_field(const std::string& path, const VisibilityHeader& header) {
    if (first_ == nullptr) {
      first_ = &header;
      first_path_ = path;
    }
    if (detail::have_one_centre(*first_, header)) return;
    throw InputError(fmt::format("{}: has another phase centre than {}; image one field at a time", path, first_path_));
  }

  const VisibilityHeader* first_ = nullptr;  // This is the first header that has rows.
  std::string first_path_;
};

/// Reads the mask and the instrument into `settings`, and returns the files that they came from.
std::vector<std::filesystem::path> read_mask_and_beam(const ImageCommand& command, const VisibilityHeader& header,
                                                      ImageSettings& settings) {
  std::vector<std::filesystem::path> files;
  if (command.beam) {
    SkyPredictionSettings pointing;
    pointing.beam_at_phase_centre = command.beam_at_phase_centre;
    PredictionInputs inputs = read_beam_configuration(*command.beam, header, {}, {}, pointing, command.assignments);
    settings.instrument = std::move(inputs.settings);
    files = std::move(inputs.files);
  }
  if (command.clean.mask) settings.mask = open_image_mask(files.emplace_back(*command.clean.mask));
  return files;
}

ImagePaths paths_of(const ImageCommand& command) {
  const CleanFlags& clean = command.clean;
  return {command.output, command.png,    command.psf,        clean.dirty,
          clean.model,    clean.residual, command.beam_image, clean.source_list};
}

/// Of a Host's outputs, keeps those that are files.
std::optional<ImagePaths> named_only(ImagePaths paths) {
  if (paths.image.empty()) return std::nullopt;
  for (auto* path : {&paths.psf, &paths.dirty, &paths.model, &paths.residual, &paths.primary_beam}) {
    if (*path && (*path)->empty()) path->reset();
  }
  return paths;
}

/// Passes each call on to all of some sinks.
struct Sinks final : ImageSink {
  void begin(const ImageSet& images) override {
    for (ImageSink* sink : all) sink->begin(images);
  }
  void write(const PixelRows& place, std::span<const float> pixels) override {
    for (ImageSink* sink : all) sink->write(place, pixels);
  }
  void write(const PixelRows& place, std::span<const double> pixels) override {
    for (ImageSink* sink : all) sink->write(place, pixels);
  }
  void finish(const ImageSet& images) override {
    for (ImageSink* sink : all) sink->finish(images);
  }

  std::vector<ImageSink*> all;
};

std::vector<std::string> claim_outputs(const ImagePaths& paths, const std::vector<std::filesystem::path>& inputs) {
  std::vector<std::string> outputs;
  for (const auto& path :
       {std::optional(paths.image), paths.psf, paths.dirty, paths.model, paths.residual, paths.primary_beam}) {
    if (path) claim_output(outputs.emplace_back(*path), ".fits", inputs);
  }
  // Lists of sources go by many endings.
  if (paths.sources) claim_output(outputs.emplace_back(*paths.sources), "", inputs);
  if (paths.png) claim_output(outputs.emplace_back(*paths.png), ".png", inputs);
  return outputs;
}

void require_room_for(const ImagePaths& paths, const ImageSettings& settings, const ImagePlan& plan,
                      FloatWidth precision) {
  const double cube_bytes =
      std::pow(plan.size, 2) * static_cast<double>(plan.channels) * (precision == FloatWidth::single_precision ? 4 : 8);
  const auto require_cubes = [&](const std::optional<std::filesystem::path>& path, std::int64_t cubes) {
    if (path) require_room(*path, cube_bytes * static_cast<double>(cubes));
  };
  for (const auto& path : {std::optional(paths.image), paths.dirty, paths.residual})
    require_cubes(path, std::ssize(settings.stokes));
  for (const auto& path : {paths.psf, paths.primary_beam}) require_cubes(path, 1);
  require_cubes(paths.model, std::ssize(settings.stokes) * settings.subbands);
}

/// Names a plane at the start of a line, where there are several.
std::string plane_name(const ImageSettings& settings, std::int64_t stokes, std::int64_t channel) {
  const int letter = static_cast<int>(settings.stokes[stokes]) - static_cast<int>(Correlation::i);
  return fmt::format("{}{}", settings.channels_per_plane > 0 ? fmt::format("plane {}, ", channel) : "",
                     settings.stokes.size() > 1 ? fmt::format("Stokes {}, ", "IQUV"[letter]) : "");
}

void announce(const ImageCommand& command, const Inputs& inputs, const ImagePlan& plan) {
  if (!inputs.sets.empty() && inputs.sets.front().columns.size() > 1) {
    say(fmt::format("imaging the column {}", inputs.sets.front().column));
  }
  std::vector<std::string> proposed;
  if (!command.size) proposed.push_back(fmt::format("--size {}", plan.size));
  if (!command.scale) proposed.push_back(fmt::format("--scale {:.10g}arcsec", plan.pixel_rad / arcsecond));
  if (!proposed.empty()) say(fmt::format("proposed from the data: {}", fmt::join(proposed, " ")));
  for (const std::string& note : plan.notes) say(note);
}

void warn_of_dropped_samples(const ImageResult& result) {
  if (result.samples_off_grid == 0) return;
  detail::warn(fmt::format("{} of {} samples are off the uv grid and were dropped; a smaller --scale keeps them",
                           result.samples_off_grid, result.samples_off_grid + result.samples_used));
}

/// Gives the peak of the first Stokes parameter, and the beam of the first plane that has one.
std::string describe(const ImageResult& result) {
  const SkyImage& image = result.image;
  std::string text = std::isfinite(result.peak) ? fmt::format("peak {:.4g} {}/beam", result.peak, image.unit) : "blank";
  const auto beam = std::ranges::find_if(image.beams, [](const SynthesisedBeam& each) { return each.major_rad > 0; });
  if (beam != image.beams.end()) {
    text += fmt::format(", beam {:.5g} x {:.5g} arcsec at {:.0f} deg", beam->major_rad / arcsecond,
                        beam->minor_rad / arcsecond, std::round(beam->position_angle_rad / degree) + 0.0);
  }
  return text;
}

/// Images `windows`, or else the command's files. The images go to `paths` and to `memory`, where those are given.
ImageResult make(const ImageCommand& command, const std::vector<VisibilitySource*>& windows,
                 const std::optional<ImagePaths>& paths, ImageSink* memory) {
  const Stopwatch watch;
  RunOptions options = parse_run_flags(command.flags, FloatWidth::single_precision);
  options.ranks = launched_ranks();
  const bool writes = paths && options.ranks.rank() == 0;
  ImageSettings settings = parse_image_settings(command, options.precision);
  const Runtime runtime(Runtime::Start::when_needed);
  const std::vector<std::string> outputs =
      writes ? claim_outputs(*paths, {command.visibilities.begin(), command.visibilities.end()})
             : std::vector<std::string>();
  const Inputs inputs = windows.empty() ? Inputs(command, settings.polarisation_frame) : Inputs(windows);
  const VisibilityHeader& header = inputs.windows.front()->header();
  const std::vector<std::filesystem::path> other_inputs = read_mask_and_beam(command, header, settings);
  for (const std::string& output : outputs) require_no_input(output, other_inputs);
  std::optional<ImageWriter> writer;
  Sinks sinks;
  if (writes) sinks.all.push_back(&writer.emplace(*paths, command.flags.overwrite));
  if (memory != nullptr) sinks.all.push_back(memory);
  // The picture shows the residual beside the restored image.
  settings.residual = settings.residual || (settings.clean && command.png);
  const std::string typed = typed_options(command, options.precision);
  const std::array wanted{settings.psf, settings.dirty, settings.model, settings.residual, settings.primary_beam};
  const Provenance provenance = provenance_of(fmt::format("{} {} {}", typed, wanted, inputs.checksums), other_inputs);
  require_same_inputs(options.ranks, provenance);
  check_parts(command.visibilities);
  settings.history = fmt::format("Imaged by {} with {}\n{}{}", made_by(), typed, inputs.history, provenance.checksums);

  // These two are set once the checks have passed.
  std::function<void(double)> progress;
  std::function<bool()> has_signal;
  if (settings.clean) {
    settings.clean->should_stop = [&] { return has_signal(); };
    settings.report_cycle = [&](std::int64_t stokes, std::int64_t channel, const CleanState& state) {
      say_cycle(plane_name(settings, stokes, channel), state, header.unit);
    };
  } else {
    options.progress = [&](double fraction) { progress(fraction); };
  }
  const auto check_plan = [&](const ImagePlan& plan) {
    if (writes) require_room_for(*paths, settings, plan, options.precision);
    options.ranks.throw_if_any_failed();
    announce(command, inputs, plan);
    if (settings.clean) has_signal = noting_signals();
    if (!settings.clean) progress = show_progress("imaging");
  };
  ImageResult result = naming_the_files(command.visibilities, outputs, [&] {
    return stream_image(inputs.windows, settings, sinks.all.empty() ? nullptr : &sinks, options, check_plan);
  });
  if (sinks.all.empty()) return result;
  warn_of_dropped_samples(result);
  const std::string files = fmt::to_string(fmt::join(outputs, ", "));
  if (settings.clean) conclude_cleaning(result, writes ? files : "files from --output and --residual would");
  say(fmt::format("{}: {}, from {}", writes ? "wrote " + files : "made the image", describe(result),
                  counted(result.samples_used, "sample")));
  say_times(result.times, watch);
  return result;
}

}  // namespace

void run(const ImageCommand& command) { make(command, {}, paths_of(command), nullptr); }

ImageResult run(const ImageCommand& command, const std::vector<VisibilitySource*>& windows, ImageSink& sink) {
  return make(command, windows, named_only(paths_of(command)), &sink);
}

}  // namespace fringekit::cli
