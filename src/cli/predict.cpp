#include "fringekit/pipeline/predict.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <sstream>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/files.hpp"
#include "cli/provenance.hpp"
#include "cli/read_flags.hpp"
#include "cli/signals.hpp"
#include "cli/visibility_checksum.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/io/column.hpp"
#include "fringekit/io/image_model.hpp"
#include "fringekit/io/sky.hpp"
#include "fringekit/pipeline/runtime.hpp"
#include "io/config/beam_configuration.hpp"
#include "io/files/checksum.hpp"
#include "io/text/fields.hpp"
#include "io/text/quantities.hpp"
#include "io/visibilities/column/plan.hpp"
#include "io/visibilities/visibility_file.hpp"
#include "stream/shared_summary.hpp"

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
  if (command.tolerance && command.models.empty()) {
    throw InputError("--tolerance is for --model; a --sky is summed term by term");
  }
  if ((command.nearest_plane || command.distant_model) && command.models.empty()) {
    throw InputError("--nearest-plane and --distant-model need --model");
  }
  if (command.beam_at_phase_centre && !command.beam) throw InputError("--beam-at-phase-centre needs --beam");
  const bool for_sky = command.beam || command.smearing || command.min_flux || command.radius ||
                       command.position_angle_from || command.sky_dialect;
  if (for_sky && command.skies.empty()) {
    throw InputError("--beam, --smearing, --min-flux, --radius, --sky-dialect and --position-angle-from need --sky");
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
  add("--sky-dialect", command.sky_dialect);
  add("--tolerance", command.tolerance);
  add("--polarisation-frame", command.polarisation_frame);
  for (const auto& [flag, given] : {std::pair(" --smearing", command.smearing),
                                    {" --ignore-horizon", command.ignore_horizon},
                                    {" --beam-at-phase-centre", command.beam_at_phase_centre},
                                    {" --nearest-plane", command.nearest_plane},
                                    {" --distant-model", command.distant_model}}) {
    if (given) text += flag;
  }
  return text + typed_options(command.reading);
}

/// The flags that say where the model goes.
std::string typed_choices(const PredictCommand& command) {
  std::string text = "--mode " + detail::lower_case(command.mode);
  for (const auto& [flag, value] :
       {std::pair("--from", command.from), {"--field", command.field}, {"--window", command.window}}) {
    if (value) text += fmt::format(" {} {}", flag, *value);
  }
  return text;
}

/// All but the identity and the provenance.
ColumnUpdate parse_update(const PredictCommand& command) {
  if (command.from && command.from->empty()) throw InputError("--from is ''; expected a column");
  ColumnUpdate update;
  update.column = command.column.value_or(command.from ? "CORRECTED_DATA" : "MODEL_DATA");
  update.mode = static_cast<ColumnMode>(parse_word("--mode", command.mode, {"write", "add", "subtract"}));
  update.from = command.from.value_or("");
  update.field = command.field;
  update.window = command.window;
  update.overwrite = command.flags.overwrite;
  if (update.overwrite) update.earlier = EarlierRun::discard;
  if (command.resume) update.earlier = EarlierRun::resume;
  update.reading = parse_read_flags(command.reading);
  if (command.polarisation_frame) {
    const bool on_sky = parse_word("--polarisation-frame", *command.polarisation_frame, {"sky", "feeds"}) == 0;
    update.reading.polarisation_frame = on_sky ? PolarisationFrame::sky : PolarisationFrame::feeds;
  }
  return update;
}

/// What must be known of the file before its column is opened. Only the first rank reads it.
struct Target {
  Target(const std::string& path, const ColumnUpdate& update, const Ranks& ranks) {
    if (ranks.rank() == 0) read(path, update);
    detail::broadcast(ranks, header);
    for (bool* fact : {&one_field, &resumes_first_release}) *fact = ranks.maximum(*fact ? 1 : 0) > 0;
  }

  VisibilityHeader header;  ///< Of the first part that is chosen.
  bool one_field = false;
  bool resumes_first_release = false;  ///< Whether the model must mean what it did in release 297ac54.
  VisibilityChecksum rows;

 private:
  void read(const std::string& path, const ColumnUpdate& update) {
    const auto file = detail::open_visibility_file(path, detail::FileAccess::read, detail::reading_for(update));
    const std::string column = detail::target_named(*file, update.column);
    const std::string mark = update.earlier == EarlierRun::resume && file->has(column) ? file->mark(column) : "";
    resumes_first_release = detail::is_left_by_first_release(mark);
    // That release predicted every field. Whether this is its run is known only once the model has been read.
    const bool may_repeat_it = resumes_first_release || mark.starts_with("finished v1");
    const VisibilitySet set = detail::make_stored_set(file);
    const std::vector<std::size_t> chosen = detail::choose_usable_parts(file, update, may_repeat_it);
    header = resumes_first_release ? set.parts[chosen.front()]->header() : file->parts[chosen.front()].header;
    one_field = file->parts[chosen.back()].header.field == header.field;
    std::vector<VisibilitySource*> parts(set.parts.size());
    std::ranges::transform(set.parts, parts.begin(), [](const auto& part) { return part.get(); });
    rows = checksum_of(parts, RowContent::coordinates);
  }
};

ImagePredictionSettings parse_degridding(const PredictCommand& command, const Target& target) {
  ImagePredictionSettings settings;
  if (command.tolerance) settings.tolerance = parse_number("--tolerance", *command.tolerance);
  settings.nearest_plane = command.nearest_plane || target.resumes_first_release;
  settings.distant_model = command.distant_model || target.resumes_first_release;
  settings.horizon = !command.ignore_horizon && !target.resumes_first_release;
  return settings;
}

SkyInputs read_sky_inputs(const PredictCommand& command, const Target& target) {
  SkyInputs inputs{
      {}, {command.smearing, !command.ignore_horizon, {}, {}}, {command.skies.begin(), command.skies.end()}};
  inputs.settings.beam_at_phase_centre = command.beam_at_phase_centre;
  inputs.beams_only = target.resumes_first_release;
  const VisibilityHeader& header = target.header;
  SkyOptions options;
  if (command.min_flux) options.cuts.min_flux_jy = parse_number("--min-flux", *command.min_flux);
  if (command.radius) {
    if (!header.phase_centre || !target.one_field) {
      throw InputError("--radius is measured from the phase centre, and so needs one --field that has a centre");
    }
    options.cuts.centre = *header.phase_centre;
    options.cuts.max_radius_rad = parse_angle("--radius", *command.radius);
  }
  if (command.position_angle_from) {
    options.north_at_source =
        parse_word("--position-angle-from", *command.position_angle_from, {"phase_centre", "source"}) == 1;
  }
  if (command.sky_dialect) {
    options.dialect =
        static_cast<SkyDialect>(parse_word("--sky-dialect", *command.sky_dialect, {"makesourcedb", "oskar"}));
  }
  if (target.one_field) options.field_centre = header.phase_centre;
  options.as_first_release = target.resumes_first_release;
  if (command.beam) {
    read_beam_configuration(*command.beam, header, options, inputs);
  } else {
    inputs.sky = read_skies(inputs.files, options);
  }
  return inputs;
}

/// What stays of a model when the flags or its files' comments change: the files themselves, and the sources.
std::vector<std::string> aliases_of(const PredictCommand& command, const Provenance& provenance, const Sky& sky) {
  std::set<std::string> paths(command.skies.begin(), command.skies.end()), checksums;
  paths.insert(command.models.begin(), command.models.end());
  std::istringstream lines(provenance.checksums);
  for (std::string checksum, path; std::getline(lines >> checksum >> std::ws, path);) {
    if (paths.contains(path)) checksums.insert(checksum);
  }
  std::vector<std::string> aliases;
  if (!checksums.empty()) aliases.push_back(fmt::format("files {}", fmt::join(checksums, " ")));
  std::uint64_t sum = 0;
  for (const Source& source : sky.sources) {
    const std::array numbers{source.direction.ra_rad, source.direction.dec_rad, source.stokes_jy[0],
                             source.stokes_jy[1],     source.stokes_jy[2],      source.stokes_jy[3]};
    sum += detail::Checksum().add({reinterpret_cast<const char*>(numbers.data()), sizeof numbers}).value;
  }
  if (!sky.sources.empty()) aliases.push_back(fmt::format("sources {}", sum));
  return aliases;
}

}  // namespace

void run(const PredictCommand& command) {
  const Stopwatch watch;
  require_one_model(command);
  RunOptions options = parse_run_flags(command.flags, FloatWidth::single_precision);
  options.ranks = launched_ranks();
  ColumnUpdate update = parse_update(command);

  const Paths model_files(command.models.begin(), command.models.end());
  require_distinct(model_files);
  const ImageModel model = open_image_model(model_files);
  const Target file(command.visibilities, update, options.ranks);
  const ImagePredictionSettings degridding = parse_degridding(command, file);
  const SkyInputs inputs = model_files.empty() ? read_sky_inputs(command, file) : SkyInputs{{}, {}, model_files};
  if (!command.flags.precision) options.precision = inputs.precision.value_or(options.precision);
  const std::string typed = typed_options(command, options.precision);
  const Provenance provenance = provenance_of(typed, inputs.files);
  require_same_inputs(options.ranks, provenance);
  options.ranks.throw_if_any_failed();

  update.identity = sha256(provenance.identity + file.rows.sha256);
  update.model_aliases = aliases_of(command, provenance, inputs.sky);
  update.provenance =
      fmt::format("{}: predict {} {}\nSHA-256 of the model's files:\n{}SHA-256 of {}:\n{}\n", made_by(),
                  typed_choices(command), typed, provenance.checksums, file.rows.extent, file.rows.sha256);
  const auto column = options.ranks.rank() == 0 ? open_model_column(command.visibilities, update) : nullptr;
  const std::int64_t rows_before = column ? column->rows_done() : 0;
  options.ranks.throw_if_any_failed();

  const Runtime runtime;
  options.progress = stopping_on_signal(show_progress("predicting"), "to finish, repeat the command with --resume");
  const PredictionSummary summary = model_files.empty() ? predict(inputs.sky, column.get(), inputs.settings, options)
                                                        : predict(model, column.get(), degridding, options);
  if (!column) return;
  const std::string target = fmt::format("{} of {}", column->visibilities().column, command.visibilities);
  if (summary.rows == 0)
    return say(fmt::format("{} has this prediction already; there were no rows left to do", target));
  const std::string verb = std::array{"wrote", "added to", "subtracted from"}[static_cast<int>(update.mode)];
  say(fmt::format("{} {}: {}{} from {}, in {} on {} (computing {}, the file {})",
                  command.from ? fmt::format("{} {} and wrote", verb, *command.from) : verb, target,
                  rows_before > 0 ? "the last " : "", counted(summary.rows, "row"),
                  model_files.empty() ? counted(std::ssize(inputs.sky.sources), "source")
                                      : counted(std::ssize(model.planes), "image"),
                  format_duration(watch.seconds()), back_end(), format_duration(summary.computing_s),
                  format_duration(summary.file_s)));
}

}  // namespace fringekit::cli
