#include "fringekit/pipeline/image.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/outputs.hpp"
#include "cli/quantities.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/io/image.hpp"
#include "fringekit/io/uvh5.hpp"
#include "io/text/fields.hpp"

namespace fringekit::cli {
namespace {

std::int64_t parse_size(const std::string& text) {
  std::int64_t size = 0;
  const auto [rest, failure] = std::from_chars(text.data(), text.data() + text.size(), size);
  if (failure != std::errc{} || *rest != '\0' || size < 2 || size % 2 != 0) {
    throw InputError(
        fmt::format("--size is {}; expected an even number of pixels, such as 1024", detail::excerpt(text)));
  }
  return size;
}

ImageSettings parse_settings(const ImageCommand& command) {
  if (detail::lower_case(command.weight) != "natural") {
    throw InputError(fmt::format("--weight is {}; only natural is supported", detail::excerpt(command.weight)));
  }
  const ImageSettings settings{parse_size(command.size), parse_angle("--scale", command.scale)};
  if (static_cast<double>(settings.size) * settings.pixel_rad >= std::sqrt(2.0)) {
    throw InputError(fmt::format("{} pixels of {} put the image's corners past the horizon; lower --size or --scale",
                                 settings.size, command.scale));
  }
  return settings;
}

/// `make_image` refuses these too, but only once Kokkos has started, and without the file's name.
void require_imageable(const std::string& path, const VisibilityHeader& header) {
  if (header.rows == 0 || header.frequency_hz.empty()) throw InputError(path + ": holds no visibilities");
  if (!header.phase_centre) throw InputError(path + ": is a drift scan; phase it to a fixed centre to image it");
}

void warn_of_dropped_samples(const ImageResult& result) {
  if (result.samples_off_grid == 0) return;
  detail::warn(fmt::format("{} of {} samples are off the uv grid and were dropped; a smaller --scale keeps them",
                           result.samples_off_grid, result.samples_off_grid + result.samples_used));
}

}  // namespace

void run(const ImageCommand& command) {
  const Stopwatch watch;
  const ImageSettings settings = parse_settings(command);
  RunOptions options = parse_run_flags(command.flags, FloatWidth::single_precision);
  claim_output(command.output, ".fits", {command.visibilities});
  if (command.png) claim_output(*command.png, ".png", {command.visibilities});
  const auto source = open_uvh5(command.visibilities);
  require_imageable(command.visibilities, source->header());
  ImageWriter writer(command.output, command.png, command.flags.overwrite);

  const BuildInfo build = build_info();
  const Runtime runtime;
  options.progress = show_progress("imaging");
  ImageResult result = make_image(*source, settings, options);
  warn_of_dropped_samples(result);
  SkyImage& image = result.image;
  image.history.insert(image.history.begin(), fmt::format("Imaged by fringekit {} on {} from {}", build.version,
                                                          build.backend, command.visibilities));
  writer.write(image);
  say(fmt::format("wrote {}{}: peak {:.4g} Jy/beam from {}, in {} on {}", command.output,
                  command.png ? " and " + *command.png : "", std::ranges::max(image.pixels),
                  counted(result.samples_used, "sample"), format_duration(watch.seconds()), build.backend));
}

}  // namespace fringekit::cli
