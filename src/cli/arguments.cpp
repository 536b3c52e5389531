#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/commands.hpp"
#include "cli/provenance.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/pipeline/runtime.hpp"
#include "io/config/suggestion.hpp"
#include "io/text/fields.hpp"
#include "io/text/quantities.hpp"

namespace fringekit::cli {
namespace {

template <class Text>
CLI::Option* add_text(CLI::App& app, const char* name, const char* placeholder, Text& text, const std::string& help) {
  return app
      .add_option_function<std::string>(
          name, [&text](const std::string& typed) { text = typed; }, help)
      ->type_name(placeholder);
}

void add_run_flags(CLI::App& app, RunFlags& flags) {
  add_text(app, "--precision", "single|double", flags.precision, "Of the arithmetic and the output (default: single)");
  add_text(app, "--max-memory", "SIZE", flags.max_memory,
           fmt::format("Bound on the working memory (default: {})", format_bytes(RunOptions{}.max_memory_bytes)));
  app.add_flag("--overwrite", flags.overwrite, "Replace an existing output");
}

void add_read_flags(CLI::App& app, ReadFlags& flags) {
  add_text(app, "--pol-convention", "sum|avg", flags.pol_convention,
           "Take Stokes I as the sum or the average of XX and YY, if the file does not say (default: avg)");
  add_text(app, "--sidereal-time", "file|utc", flags.sidereal_time,
           "Follow a drift scan's lst_array or its times, if they disagree");
  app.add_flag("--assume-jy", flags.assume_jy, "Take visibilities as Jy although the file calls them uncalibrated");
}

void add_configuration(CLI::App& app, std::string& configuration, std::vector<std::string>& assignments) {
  add_text(app, "config", "FILE", configuration, "The configuration: TOML, or OSKAR's settings in an .ini")->required();
  app.add_option("--set", assignments, "Replace a key, as in observation.times=10; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

CLI::App* add_simulate(CLI::App& program, SimulateCommand& command) {
  CLI::App& app = *program.add_subcommand("simulate", "Simulate the observation that a configuration describes");
  add_configuration(app, command.configuration, command.assignments);
  add_text(app, "--output", "FILE.uvh5|.ms", command.output,
           "The visibilities (default: named after the configuration)");
  app.add_flag("--dry-run", command.dry_run, "Check every input and describe the run, but compute nothing");
  app.add_flag("--resume", command.resume, "Do what the same command left undone when it was stopped");
  add_text(app, "--parts", "N", command.parts, "Write N files, each of some of the times, from different ranks");
  add_run_flags(app, command.flags);
  return &app;
}

CLI::App* add_beam(CLI::App& program, BeamCommand& command) {
  CLI::App& app = *program.add_subcommand("beam", "Draw the beam that a simulation would use");
  add_configuration(app, command.configuration, command.assignments);
  add_text(app, "--output", "FILE.fits", command.output, "The power and the Jones matrix (default: CONFIG-beam.fits)");
  add_text(app, "--png", "FILE.png", command.png, "A picture of the power (default: named after the FITS file)");
  add_text(app, "--size", "PIXELS", command.size, "Pixels on a side (default: 512)");
  add_text(app, "--scale", "ANGLE", command.scale, "The size of a pixel, as in 30arcsec (default: to suit the beam)");
  add_text(app, "--antenna", "NAME|INDEX", command.antenna, "Whose beam (default: 0)");
  add_text(app, "--time", "INDEX", command.time, "In which integration (default: 0)");
  add_text(app, "--channel", "INDEX", command.channel, "In which channel (default: 0)");
  app.add_flag("--overwrite", command.overwrite, "Replace existing outputs");
  return &app;
}

CLI::App* add_image(CLI::App& program, ImageCommand& command) {
  CLI::App& app = *program.add_subcommand("image", "Make a dirty image or cube, in Jy/beam");
  app.add_option("vis", command.visibilities, "UVH5 files or Measurement Sets of one field")
      ->type_name("VIS")
      ->required();
  add_text(app, "--output", "FILE.fits", command.output, "The image")->required();
  add_text(app, "--size", "PIXELS", command.size, "Pixels on a side; even (default: over the primary beam)");
  add_text(app, "--scale", "ANGLE", command.scale, "The size of a pixel, as in 2arcsec (default: from the baselines)");
  add_text(app, "--psf", "FILE.fits", command.psf, "Also write the point-spread function");
  add_text(app, "--png", "FILE.png", command.png, "Also draw the image, with axes and a colour scale");
  add_text(app, "--weight", "SCHEME", command.weight, "natural (the default), uniform or briggs");
  add_text(app, "--robust", "R", command.robust, "Of Briggs weights, which it selects; -5 to 5 (default: 0)");
  add_text(app, "--taper", "ANGLE", command.taper, "Smooth with a Gaussian of this full width at half maximum");
  add_text(app, "--uv-range", "MIN:MAX", command.uv_range, "Baselines to use, in wavelengths, as in 100:5k or :5k");
  add_text(app, "--stokes", "IQUV", command.stokes, "The Stokes parameters, as in I (the default), IV or IQUV");
  add_text(app, "--polarisation-frame", "sky|feeds", command.polarisation_frame,
           "With feeds, parallactic rotation is removed (default: as the file says)");
  app.add_flag("--cube", command.cube, "Make a plane for each channel, instead of one of all");
  add_text(app, "--channels-per-plane", "N", command.channels_per_plane, "Make a cube with N channels in a plane");
  add_text(app, "--band", "MIN:MAX", command.band, "Channels to use, as in 1.2GHz:1.3GHz");
  add_text(app, "--column", "NAME", command.column, "Of a Measurement Set (default: CORRECTED_DATA, or else DATA)");
  add_text(app, "--field", "NUMBER|NAME", command.field, "The field to image (default: the first)");
  add_text(app, "--window", "NUMBER", command.window, "One spectral window of a Measurement Set (default: all)");
  add_text(app, "--tolerance", "T", command.tolerance, "Of the relative error against the direct sum (default: 1e-4)");
  app.add_flag("--w-projection", command.w_projection, "Grid by W-projection, which is good to a few percent");
  add_read_flags(app, command.reading);
  add_run_flags(app, command.flags);
  return &app;
}

CLI::App* add_predict(CLI::App& program, PredictCommand& command) {
  CLI::App& app = *program.add_subcommand("predict", "Predict a sky or a model image into a column of existing data");
  add_text(app, "vis", "FILE.ms|FILE.uvh5", command.visibilities, "The visibilities, changed in place")->required();
  app.add_option("--sky", command.skies, "A sky in any format; may be repeated")
      ->type_name("FILE")
      ->allow_extra_args(false);
  app.add_option("--model", command.models,
                 "Images or cubes in Jy/pixel, each of its own channels or Stokes parameters")
      ->type_name("FILE.fits");
  add_text(app, "--column", "NAME", command.column,
           "The column to change or make (default: MODEL_DATA, or CORRECTED_DATA with --from)");
  add_text(app, "--mode", "write|add|subtract", command.mode, "What is done with the model (default: write)");
  add_text(app, "--from", "NAME", command.from,
           "Add the model to, or subtract it from, this column, and store the result in --column");
  add_text(app, "--field", "NUMBER|NAME|all", command.field, "The field to predict; a file with several needs this");
  add_text(app, "--window", "NUMBER", command.window, "Predict only this spectral window (default: all)");
  app.add_flag("--resume", command.resume, "Do only what the same command has not yet done");
  add_text(app, "--polarisation-frame", "sky|feeds", command.polarisation_frame,
           "Put the model on the axes of the sky or of the feeds (default: as the column says)");
  add_text(app, "--beam", "CONFIG", command.beam,
           "Apply the beams, gains, pointing errors and smearing of a configuration");
  app.add_flag("--beam-at-phase-centre", command.beam_at_phase_centre,
               "Point the beam at the phase centre, whatever the file says of the pointing");
  app.add_flag("--smearing", command.smearing, "Smear over each channel and integration");
  app.add_flag("--ignore-horizon", command.ignore_horizon, "Keep sources that are below the horizon");
  add_text(app, "--min-flux", "JY", command.min_flux, "Keep only brighter sources");
  add_text(app, "--radius", "ANGLE", command.radius, "Keep only sources this near the phase centre, as in 2deg");
  add_text(app, "--sky-dialect", "makesourcedb|oskar", command.sky_dialect,
           "Read lists of components as DP3 or as OSKAR does (default: as their columns' names suggest)");
  add_text(app, "--position-angle-from", "source|phase_centre", command.position_angle_from,
           "Measure position angles from north at the source or at the phase centre (default: as the format does)");
  add_text(app, "--tolerance", "T", command.tolerance,
           "Relative error allowed when predicting from --model (default: 1e-5, or 1e-10 in double precision)");
  app.add_flag("--nearest-plane", command.nearest_plane,
               "Give each channel the nearest plane, even where the model does not cover it");
  app.add_flag("--distant-model", command.distant_model, "Accept a model image that lies far outside the field");
  add_read_flags(app, command.reading);
  add_run_flags(app, command.flags);
  app.get_option("--precision")->description("Of the arithmetic (default: single)");
  app.get_option("--overwrite")->description("Replace values that are not a model, or a column that is unfinished");
  return &app;
}

CLI::App* add_info(CLI::App& program, InfoCommand& command) {
  CLI::App& app = *program.add_subcommand("info", "Describe a sky, a telescope, a beam or visibilities");
  add_text(app, "path", "FILE", command.path, "The file; its kind is told from its content")->required();
  app.add_flag("--json", command.json, "Print one JSON object");
  add_text(app, "--png", "FILE.png", command.png, "Draw the sources, the antennas or the uv coverage");
  app.add_flag("--overwrite", command.overwrite, "Replace an existing picture");
  return &app;
}

std::string version_text() {
  const BuildInfo build = build_info();
  return fmt::format("fringekit {}\nKokkos {}, back end {}\n{}; {}\n", build.version, build.kokkos_version, back_end(),
                     build.options, FRINGEKIT_CASACORE != 0 ? "casacore" : "no casacore");
}

/// The flag or command of `app` that `typed` resembles.
std::optional<std::string> meant_by(const std::string& typed, CLI::App& app) {
  const bool flag = typed.starts_with('-');
  std::vector<std::string> known;
  if (flag) {
    for (const CLI::Option* option : app.get_options()) {
      known.insert(known.end(), option->get_lnames().begin(), option->get_lnames().end());
    }
  } else {
    for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
  }
  const auto meant = nearest(detail::trim(typed.substr(0, typed.find('=')), "-"), known);
  if (!meant) return std::nullopt;
  return (flag ? "--" : "") + *meant;
}

/// A mistyped flag is named before the missing one that it was meant to be.
[[noreturn]] void refuse(CLI::App& program, const CLI::ParseError& error) {
  const std::vector<CLI::App*> chosen = program.get_subcommands();
  CLI::App& app = chosen.empty() ? program : *chosen.front();
  std::string problem = error.what();
  if (const std::vector<std::string> extras = program.remaining(true); !extras.empty()) {
    problem = fmt::format("unexpected argument '{}'", extras.front());
    if (const auto meant = meant_by(extras.front(), app)) {
      throw InputError(fmt::format("{}; did you mean '{}'?", problem, *meant));
    }
  } else if (chosen.empty()) {
    problem = "expected a command: simulate, beam, image, predict or info";
  }
  throw InputError(fmt::format("{}; see 'fringekit {}--help'", problem, chosen.empty() ? "" : app.get_name() + " "));
}

}  // namespace

Command parse_arguments(int count, const char* const* arguments) {
  CLI::App program("Simulates and images radio-interferometer data.", "fringekit");
  program.set_version_flag("--version", "", "Print the version, the Kokkos back end and the build's options");
  program.require_subcommand(1);
  program.get_formatter()->column_width(32);
  SimulateCommand simulate;
  BeamCommand beam;
  ImageCommand image;
  PredictCommand predict;
  InfoCommand info;
  const CLI::App* const simulate_app = add_simulate(program, simulate);
  const CLI::App* const beam_app = add_beam(program, beam);
  const CLI::App* const image_app = add_image(program, image);
  const CLI::App* const predict_app = add_predict(program, predict);
  add_info(program, info);
  try {
    program.parse(count, arguments);
  } catch (const CLI::CallForHelp&) {
    return PrintCommand{program.help()};
  } catch (const CLI::CallForVersion&) {
    return PrintCommand{version_text()};
  } catch (const CLI::ParseError& error) {
    refuse(program, error);
  }
  if (simulate_app->parsed()) return simulate;
  if (beam_app->parsed()) return beam;
  if (image_app->parsed()) return image;
  if (predict_app->parsed()) return predict;
  return info;
}

}  // namespace fringekit::cli
