#include "fringekit/pipeline/predict.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "cli/beam_configuration.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/provenance.hpp"
#include "cli/quantities.hpp"
#include "cli/signals.hpp"
#include "cli/visibility_checksum.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/io/column.hpp"
#include "fringekit/io/image_model.hpp"
#include "fringekit/io/sky.hpp"
#include "io/sets/visibility_file.hpp"
#include "io/text/fields.hpp"
#include "pipeline/predict/shared_survey.hpp"
#include "pipeline/ranks.hpp"

namespace fringekit::cli {
namespace {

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

/// The flags that change the model.
std::string typed_options(const PredictCommand& command, FloatWidth precision) {
  std::string text = fmt::format("--precision {}", precision_name(precision));
  const auto add = [&](const char* flag, const std::optional<std::string>& value) {
    if (value) text += fmt::format(" {} {}", flag, *value);
  };
  add("--min-flux", command.min_flux);
  add("--radius", command.radius);
  add("--position-angle-from", command.position_angle_from);
  add("--tolerance", command.tolerance);
  return text + (command.smearing ? " --smearing" : "") + (command.ignore_horizon ? " --ignore-horizon" : "");
}

/// What must be known of the file before its column is opened. Only the first rank reads it.
struct Target {
  Target(const std::string& path, const Ranks& ranks) {
    if (ranks.rank() == 0) {
      const auto file = detail::open_visibility_file(path, detail::FileAccess::read);
      header = file->parts.front().header;
      one_field = file->parts.back().header.field == header.field;
      const VisibilitySet set = detail::make_set(file, "");
      std::vector<VisibilitySource*> parts(set.parts.size());
      std::ranges::transform(set.parts, parts.begin(), [](const auto& part) { return part.get(); });
      rows = checksum_of(parts, RowContent::coordinates);
    }
    detail::broadcast(ranks, header);
    one_field = detail::maximum(ranks, one_field ? 1 : 0) > 0;
  }

  VisibilityHeader header;  ///< Of the first part.
  bool one_field = false;
  VisibilityChecksum rows;
};

SkyInputs read_sky_inputs(const PredictCommand& command, const Target& target) {
  SkyInputs inputs{
      {}, {command.smearing, !command.ignore_horizon, {}, {}}, {command.skies.begin(), command.skies.end()}};
  const VisibilityHeader& header = target.header;
  SkyOptions options;
  if (command.min_flux) options.cuts.min_flux_jy = parse_number("--min-flux", *command.min_flux);
  if (command.radius) {
    if (!header.phase_centre || !target.one_field) {
      throw InputError("--radius is measured from the phase centre, and so needs a file with just one");
    }
    options.cuts.centre = *header.phase_centre;
    options.cuts.max_radius_rad = parse_angle("--radius", *command.radius);
  }
  if (command.position_angle_from) {
    options.north_at_source =
        parse_word("--position-angle-from", *command.position_angle_from, {"phase_centre", "source"}) == 1;
  }
  if (command.beam) {
    read_beam_configuration(*command.beam, header, options, inputs);
  } else {
    inputs.sky = read_skies(inputs.files, options);
  }
  return inputs;
}

}  // namespace

void run(const PredictCommand& command) {
  const Stopwatch watch;
  require_one_model(command);
  RunOptions options = parse_run_flags(command.flags, FloatWidth::single_precision);
  options.ranks = detail::launched_ranks();
  const std::size_t mode = parse_word("--mode", command.mode, {"write", "add", "subtract"});
  ImagePredictionSettings degridding;
  if (command.tolerance) degridding.tolerance = parse_number("--tolerance", *command.tolerance);

  const Paths model_files(command.models.begin(), command.models.end());
  const ImageModel model = open_image_model(model_files);
  const Target file(command.visibilities, options.ranks);
  const SkyInputs inputs = model_files.empty() ? read_sky_inputs(command, file) : SkyInputs{{}, {}, model_files};
  const std::string typed = typed_options(command, options.precision);
  const Provenance provenance = provenance_of(typed, inputs.files);
  require_same_inputs(options.ranks, provenance);
  detail::agree(options.ranks);

  ColumnUpdate update{
      command.column.value_or("MODEL_DATA"), static_cast<ColumnMode>(mode), EarlierRun::refuse,
      sha256(provenance.identity + file.rows.sha256),
      fmt::format("{}: predict --mode {} {}\nSHA-256 of the model's files:\n{}SHA-256 of {}:\n{}\n", made_by(),
                  detail::lower_case(command.mode), typed, provenance.checksums, file.rows.extent, file.rows.sha256)};
  if (command.resume) update.earlier = EarlierRun::resume;
  if (command.flags.overwrite) update.earlier = EarlierRun::discard;
  const auto column = options.ranks.rank() == 0 ? open_model_column(command.visibilities, update) : nullptr;
  const std::int64_t rows_before = column ? column->rows_done() : 0;
  detail::agree(options.ranks);

  const Runtime runtime;
  options.progress = stopping_on_signal(show_progress("predicting"),
                                        fmt::format("to finish, repeat the command with --resume{}",
                                                    command.flags.overwrite ? " in place of --overwrite" : ""));
  const PredictionSummary summary = model_files.empty() ? predict(inputs.sky, column.get(), inputs.settings, options)
                                                        : predict(model, column.get(), degridding, options);
  if (!column) return;
  const std::string target = fmt::format("{} of {}", column->visibilities().column, command.visibilities);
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
