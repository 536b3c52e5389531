#include "fringekit/pipeline/predict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <csignal>
#include <fstream>

#include "cli/commands.hpp"
#include "cli/configuration.hpp"
#include "cli/console.hpp"
#include "cli/quantities.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/io/column.hpp"
#include "fringekit/io/image_model.hpp"
#include "fringekit/io/sky.hpp"
#include "io/sets/checksum.hpp"
#include "io/sets/headers.hpp"
#include "io/sets/visibility_file.hpp"
#include "io/text/fields.hpp"

namespace fringekit::cli {
namespace {

double parse_number(std::string_view flag, const std::string& text) {
  double number = 0;
  const auto [rest, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (failure != std::errc{} || *rest != '\0' || !std::isfinite(number)) {
    throw InputError(fmt::format("{} is {}; expected a number", flag, detail::excerpt(text)));
  }
  return number;
}

/// The place of `text` among `words`.
std::size_t parse_word(std::string_view flag, const std::string& text, const std::vector<std::string>& words) {
  const auto found = std::ranges::find(words, detail::lower_case(text));
  if (found != words.end()) return found - words.begin();
  throw InputError(fmt::format("{} is {}; expected {}", flag, detail::excerpt(text), fmt::join(words, " or ")));
}

void require_one_model(const PredictCommand& command) {
  if (command.skies.empty() == command.models.empty()) throw InputError("expected either --sky or --model");
  if (command.resume && command.flags.overwrite) throw InputError("expected --resume or --overwrite, not both");
  if (command.tolerance && command.models.empty()) {
    throw InputError("--tolerance is for --model; a --sky is summed term by term");
  }
  const bool for_sky = command.beam || command.smearing || command.ignore_horizon || command.min_flux ||
                       command.radius || command.position_angle_from;
  if (for_sky && command.skies.empty()) {
    throw InputError("--beam, --smearing, --ignore-horizon, --min-flux, --radius and --position-angle-from need --sky");
  }
}

/// By content, so that a run can be resumed from another folder but not with an edited file.
std::string checksums(const Paths& paths) {
  std::string all;
  std::string piece(1 << 16, '\0');
  for (const std::filesystem::path& path : paths) {
    if (!is_regular_file(path)) continue;
    detail::Checksum sum;
    for (std::ifstream in(path, std::ios::binary); in.read(piece.data(), std::ssize(piece)).gcount() > 0;) {
      sum.add(std::string_view(piece).substr(0, in.gcount()));
    }
    all += fmt::format("{:016x} ", sum.value);
  }
  return all;
}

struct SkyInputs {
  Sky sky;
  SkyPredictionSettings settings;
  Paths files;
};

SkyInputs read_sky_inputs(const PredictCommand& command) {
  SkyInputs inputs{
      {}, {command.smearing, !command.ignore_horizon, {}, {}}, {command.skies.begin(), command.skies.end()}};
  const auto file = detail::open_visibility_file(command.visibilities, detail::FileAccess::read);
  const VisibilityHeader& header = file->parts.front().header;
  SkyOptions options;
  if (command.min_flux) options.cuts.min_flux_jy = parse_number("--min-flux", *command.min_flux);
  if (command.radius) {
    if (!header.phase_centre || file->parts.back().header.field != header.field) {
      throw InputError("--radius is measured from the phase centre, and so needs a file with just one");
    }
    options.cuts.centre = *header.phase_centre;
    options.cuts.max_radius_rad = parse_angle("--radius", *command.radius);
  }
  if (command.position_angle_from) {
    options.north_at_source =
        parse_word("--position-angle-from", *command.position_angle_from, {"phase_centre", "source"}) == 1;
  }
  inputs.sky = read_skies(inputs.files, options);
  if (!command.beam) return inputs;

  Telescope telescope = header.telescope;
  const bool circular = std::ranges::any_of(header.correlations, detail::is_circular);
  BeamConfiguration beam =
      read_beam_configuration(*command.beam, circular ? Polarisation::circular : Polarisation::linear, telescope);
  if (beam.beams.empty()) throw InputError(*command.beam + ": has no [beam] table");
  inputs.settings.beams = std::move(beam.beams);
  inputs.settings.antennas = std::move(telescope.antennas);
  inputs.files.insert(inputs.files.end(), beam.inputs.begin(), beam.inputs.end());
  return inputs;
}

}  // namespace

void run(const PredictCommand& command) {
  const Stopwatch watch;
  require_one_model(command);
  RunOptions options = parse_run_flags(command.flags, FloatWidth::single_precision);
  const std::size_t mode = parse_word("--mode", command.mode, {"write", "add", "subtract"});
  ImagePredictionSettings degridding;
  if (command.tolerance) degridding.tolerance = parse_number("--tolerance", *command.tolerance);
  // Passing the limit on a file's size is then an ordinary failure to write.
  std::signal(SIGXFSZ, SIG_IGN);

  ColumnUpdate update{command.column, static_cast<ColumnMode>(mode), EarlierRun::refuse, "", ""};
  if (command.resume) update.earlier = EarlierRun::resume;
  if (command.flags.overwrite) update.earlier = EarlierRun::discard;
  const Paths model_files(command.models.begin(), command.models.end());
  const ImageModel model = open_image_model(model_files);
  const SkyInputs inputs = model_files.empty() ? read_sky_inputs(command) : SkyInputs{{}, {}, model_files};
  update.identity =
      fmt::format("{}|{}|{}|{}|{}|{}|{}|{}", checksums(inputs.files), precision_name(options.precision),
                  command.smearing, command.ignore_horizon, command.min_flux.value_or(""), command.radius.value_or(""),
                  command.position_angle_from.value_or(""), command.tolerance.value_or(""));
  const auto column = open_model_column(command.visibilities, update);
  const std::string target = fmt::format("{} of {}", column->visibilities().column, command.visibilities);

  const Runtime runtime;
  options.progress = show_progress("predicting");
  const std::int64_t rows_before = column->rows_done();
  const PredictionSummary summary = model_files.empty() ? predict(inputs.sky, *column, inputs.settings, options)
                                                        : predict(model, *column, degridding, options);
  if (summary.rows == 0) return say(fmt::format("{} is whole; this prediction had no rows left to do", target));
  say(fmt::format("{} {}: {}{} from {}, in {} on {} (computing {}, the file {})",
                  std::array{"wrote", "added to", "subtracted from"}[mode], target, rows_before > 0 ? "the last " : "",
                  counted(summary.rows, "row"),
                  model_files.empty() ? counted(std::ssize(inputs.sky.sources), "source")
                                      : counted(std::ssize(model.planes), "image"),
                  format_duration(watch.seconds()), build_info().backend, format_duration(summary.computing_s),
                  format_duration(summary.file_s)));
}

}  // namespace fringekit::cli
