#include "fringekit/pipeline/image.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/image_settings.hpp"
#include "cli/outputs.hpp"
#include "cli/quantities.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/io/image.hpp"
#include "fringekit/io/visibilities.hpp"

namespace fringekit::cli {
namespace {

/// The pipeline does not know the file's name.
template <class Call>
auto naming_the_file(const std::string& path, const Call& call) {
  try {
    return call();
  } catch (const InputError& error) {
    if (std::string_view(error.what()).starts_with(path)) throw;
    throw InputError(fmt::format("{}: {}", path, error.what()));
  }
}

/// Without --max-memory, an image may take what it needs of the machine, and then half the default for its blocks.
ImagePlan plan_within_memory(const ImageCommand& command, const std::vector<VisibilitySource*>& windows,
                             const ImageSettings& settings, RunOptions& options) {
  if (command.flags.max_memory) return plan_image(windows, settings, options);
  const std::int64_t usual = std::exchange(options.max_memory_bytes, std::numeric_limits<std::int64_t>::max());
  ImagePlan plan = plan_image(windows, settings, options);
  options.max_memory_bytes = std::max(usual, plan.least_memory_bytes + usual / 2);
  return plan;
}

void require_room_for(const ImageCommand& command, const ImageSettings& settings, const ImagePlan& plan,
                      FloatWidth precision) {
  const double cube_bytes =
      std::pow(plan.size, 2) * static_cast<double>(plan.channels) * (precision == FloatWidth::single_precision ? 4 : 8);
  require_room(command.output, cube_bytes * static_cast<double>(settings.stokes.size()));
  if (command.psf) require_room(*command.psf, cube_bytes);
}

void announce(const ImageCommand& command, const VisibilitySet& set, const ImagePlan& plan) {
  if (set.columns.size() > 1) say(fmt::format("imaging the column {}", set.column));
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

/// The peak of the first Stokes parameter, and the beam of the first plane that has one.
std::string describe(const SkyImage& image) {
  double peak = -HUGE_VAL;
  for (std::size_t k = 0; k < image.pixels.size() / image.stokes.size(); ++k) {
    if (image.pixels[k] > peak) peak = image.pixels[k];
  }
  std::string text = fmt::format("peak {:.4g} Jy/beam", peak);
  const auto beam = std::ranges::find_if(image.beams, [](const SynthesisedBeam& each) { return each.major_rad > 0; });
  if (beam != image.beams.end()) {
    text += fmt::format(", beam {:.5g} x {:.5g} arcsec at {:.0f} deg", beam->major_rad / arcsecond,
                        beam->minor_rad / arcsecond, std::round(beam->position_angle_rad / degree) + 0.0);
  }
  return text;
}

}  // namespace

void run(const ImageCommand& command) {
  const Stopwatch watch;
  RunOptions options = parse_run_flags(command.flags, FloatWidth::single_precision);
  const ImageSettings settings = parse_image_settings(command, options.precision);
  std::vector<std::string> outputs{command.output};
  if (command.psf) outputs.push_back(*command.psf);
  for (const std::string& output : outputs) claim_output(output, ".fits", {command.visibilities});
  if (command.png) claim_output(outputs.emplace_back(*command.png), ".png", {command.visibilities});
  const VisibilitySet set = open_visibilities(command.visibilities, command.column);
  const std::vector<VisibilitySource*> windows = choose_windows(command, set);
  ImageWriter writer(command.output, command.png, command.flags.overwrite, command.psf);
  const ImagePlan plan =
      naming_the_file(command.visibilities, [&] { return plan_within_memory(command, windows, settings, options); });
  require_room_for(command, settings, plan, options.precision);
  announce(command, set, plan);

  const BuildInfo build = build_info();
  const Runtime runtime;
  options.progress = show_progress("imaging");
  ImageResult result = naming_the_file(command.visibilities, [&] { return make_image(windows, settings, options); });
  warn_of_dropped_samples(result);
  const std::string origin =
      fmt::format("Imaged by fringekit {} on {} from {}, field {}, column {}", build.version, build.backend,
                  command.visibilities, windows.front()->header().field, set.column);
  result.image.history.insert(result.image.history.begin(), origin);
  if (result.psf) result.psf->history.insert(result.psf->history.begin(), origin);
  writer.write(result.image, result.psf);
  say(fmt::format("wrote {}: {}, from {}, in {} on {}", fmt::join(outputs, ", "), describe(result.image),
                  counted(result.samples_used, "sample"), format_duration(watch.seconds()), build.backend));
}

}  // namespace fringekit::cli
