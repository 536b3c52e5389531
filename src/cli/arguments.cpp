#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/io/quantities.hpp"
#include "fringekit/pipeline/runtime.hpp"

namespace fringekit::cli {
namespace {

template <class Text>
CLI::Option* add_text(CLI::App& app, const char* name, const char* placeholder, Text& text, const std::string& help) {
  return app
      .add_option_function<std::string>(
          name, [&text](const std::string& typed) { text = typed; }, help)
      ->type_name(placeholder);
}

/// Each use takes one value, so that a file's name may follow it.
void add_repeated(CLI::App& app, const char* name, const char* placeholder, std::vector<std::string>& values,
                  const std::string& help) {
  app.add_option(name, values, help)->type_name(placeholder)->allow_extra_args(false);
}

void add_run_flags(CLI::App& app, RunFlags& flags, const char* precision_help, const char* overwrite_help) {
  add_text(app, "--precision", "single|double", flags.precision, precision_help);
  add_text(app, "--max-memory", "SIZE", flags.max_memory,
           "Limit the working memory, such as 8GiB (default: the device's free memory on a GPU; "
           "on a CPU, 2 GiB, or more if the job needs it)");
  app.add_flag("--overwrite", flags.overwrite, overwrite_help);
}

void add_sum_flags(CLI::App& app, SumFlags& flags) {
  add_text(app, "--method", "auto|direct|drawn", flags.method,
           "Sum the sky term by term, or draw it on images first, which is quicker for many sources (default: auto, "
           "whichever is quicker for each part of the sky)");
  add_text(
      app, "--tolerance", "T", flags.tolerance,
      "Relative error allowed where the sky is drawn or is an image (default: 1e-5, or 1e-10 in double precision)");
}

void add_read_flags(CLI::App& app, ReadFlags& flags) {
  add_text(app, "--pol-convention", "sum|avg", flags.pol_convention,
           "Take Stokes I as the sum or the average of XX and YY, if the file does not say (default: avg)");
  add_text(app, "--sidereal-time", "file|utc", flags.sidereal_time,
           "If a drift scan's lst_array disagrees with its UTC times, trust this one (default: refuse the file)");
  app.add_flag("--assume-jy", flags.assume_jy, "Treat the visibilities as Jy even if the file calls them uncalibrated");
}

void add_configuration(CLI::App& app, std::string& configuration, std::vector<std::string>& assignments) {
  add_text(app, "config", "FILE", configuration, "TOML file, or OSKAR .ini file, that describes the observation")
      ->required();
  add_repeated(app, "--set", "KEY=VALUE", assignments,
               "Override a key of that file, such as observation.times=10; may be repeated");
}

void add_simulate(CLI::App& program, SimulateCommand& command) {
  CLI::App& app = *program.add_subcommand("simulate", "Simulate an observation and write its visibilities");
  app.footer("Example: fringekit simulate field.toml --output field.ms");
  add_configuration(app, command.configuration, command.assignments);
  add_text(
      app, "--output", "FILE.uvh5|.ms", command.output,
      "UVH5 file or Measurement Set to write (default: OSKAR's ms_filename, or the configuration's name with .uvh5)");
  add_text(app, "--write-gains", "FILE.h5", command.gains_output,
           "Write the gains that were drawn as an H5parm, which DP3 can apply (default: none)");
  app.add_flag("--dry-run", command.dry_run,
               "Check the inputs, list any scans, and estimate the size and time, without simulating");
  app.add_flag("--resume", command.resume, "Start the run, continue it if it was stopped, or exit if it is complete");
  add_text(app, "--parts", "N", command.parts,
           "Split the output by time into N files, which MPI ranks write in parallel (default: one file)");
  add_sum_flags(app, command.sum);
  add_run_flags(app, command.flags,
                "Precision of the arithmetic and the output (default: the configuration's, or single)",
                "Replace the output if it exists");
}

void add_beam(CLI::App& program, BeamCommand& command) {
  CLI::App& app = *program.add_subcommand("beam", "Map the primary beam that a simulation would use");
  app.footer("Example: fringekit beam field.toml --channel 3");
  add_configuration(app, command.configuration, command.assignments);
  add_text(app, "--output", "FILE.fits", command.output,
           "FITS file for the beam's power and Jones matrix (default: the configuration's name with -beam.fits)");
  add_text(app, "--png", "FILE.png", command.png,
           "Picture of the beam's power (default: the FITS file's name with .png)");
  add_text(app, "--size", "PIXELS", command.size, "Width and height of the map, up to 2048 (default: 512)");
  add_text(app, "--scale", "ANGLE", command.scale,
           "Size of one pixel, such as 30arcsec (default: chosen to fit the beam)");
  add_text(app, "--antenna", "NAME|INDEX", command.antenna,
           "Antenna whose beam is mapped, by name or counted from 0 (default: 0)");
  add_text(app, "--time", "INDEX", command.time, "Integration at which to map the beam, counted from 0 (default: 0)");
  add_text(app, "--channel", "INDEX", command.channel,
           "Frequency channel at which to map the beam, counted from 0 (default: 0)");
  app.add_flag("--overwrite", command.overwrite, "Replace the outputs if they exist");
}

void add_clean_flags(CLI::App& app, CleanFlags& flags) {
  app.option_defaults()->group("Cleaning");
  app.add_flag("--clean", flags.wanted, "Deconvolve with CLEAN, down to the noise, and write the restored image");
  app.add_flag("--multiscale", flags.multiscale, "Clean with Gaussians of several sizes too, for extended sources");
  add_text(
      app, "--auto-mask", "SIGMA", flags.auto_mask,
      "Clean to this many times the noise, and then only where components were found (default: 4 or less, unless a "
      "threshold is given)");
  add_text(app, "--auto-threshold", "SIGMA", flags.auto_threshold,
           "Stop at this many times the noise (default: 1, unless --threshold is given)");
  add_text(app, "--threshold", "FLUX", flags.threshold,
           "Stop at this peak, in Jy or with a unit, such as 0.5mJy (default: none)");
  add_text(app, "--mask", "FILE.fits", flags.mask, "Put components only where this image is not 0 (default: anywhere)");
  add_text(app, "--niter", "N", flags.niter,
           "Subtract at most this many components from each plane (default: 1000000)");
  add_text(app, "--nmiter", "N", flags.nmiter, "Run at most this many major cycles; 0 sets no limit (default: 50)");
  add_text(app, "--gain", "FRACTION", flags.gain,
           "Loop gain: fraction of the peak that each component removes (default: 0.1)");
  add_text(app, "--mgain", "FRACTION", flags.mgain,
           "Fraction of the peak that each major cycle removes (default: 0.8)");
  add_text(app, "--subbands", "N", flags.subbands,
           "Cut the band into N parts that are cleaned together, so that sources may have spectra (default: 1)");
  add_text(app, "--spectral-terms", "K", flags.spectral_terms,
           "Fit each component's spectrum with a polynomial of K terms (default: each sub-band has its own flux)");
  add_text(app, "--dirty", "FILE.fits", flags.dirty, "Also write the dirty image to this file");
  add_text(app, "--model", "FILE.fits", flags.model, "Also write the model, in Jy/pixel, to this file");
  add_text(app, "--residual", "FILE.fits", flags.residual, "Also write the residual image to this file");
  add_text(app, "--source-list", "FILE.txt", flags.source_list,
           "Also write the components to this file, as a list that predict and DP3 read");
}

void add_image(CLI::App& program, ImageCommand& command) {
  CLI::App& app =
      *program.add_subcommand("image", "Make a dirty or cleaned image, or a spectral cube, from visibilities");
  app.footer("Example: fringekit image field.ms --size 1024 --scale 2arcsec --clean --output field.fits");
  app.add_option("vis", command.visibilities,
                 "UVH5 files or Measurement Sets to image together; all need the same phase centre")
      ->type_name("VIS")
      ->required();
  add_text(app, "--output", "FILE.fits", command.output, "FITS image to write, in Jy/beam")->required();
  add_text(app, "--size", "PIXELS", command.size,
           "Width and height of the image, an even number (default: enough to cover the primary beam)");
  add_text(app, "--scale", "ANGLE", command.scale,
           "Size of one pixel, such as 2arcsec (default: a quarter of the finest fringe spacing)");
  add_text(app, "--psf", "FILE.fits", command.psf, "Also write the point-spread function (dirty beam) to this file");
  add_text(app, "--png", "FILE.png", command.png, "Also draw the image in this file, with axes and a colour scale");
  add_text(app, "--weight", "SCHEME", command.weight,
           "Weighting of the visibilities: natural, uniform or briggs (default: natural)");
  add_text(app, "--robust", "R", command.robust,
           "Briggs robustness, from -5 (uniform) to 5 (natural); implies --weight briggs (default: 0)");
  add_text(app, "--taper", "ANGLE", command.taper,
           "Smooth the image with a Gaussian of this full width at half maximum (default: no taper)");
  add_text(app, "--uv-range", "MIN:MAX", command.uv_range,
           "Use only baselines of these lengths in wavelengths, such as 100:5k or :5k (default: all)");
  add_text(app, "--stokes", "IQUV", command.stokes, "Stokes parameters to image, such as I, IV or IQUV (default: I)");
  add_text(
      app, "--polarisation-frame", "sky|feeds", command.polarisation_frame,
      "Frame that the data are in; with feeds, parallactic rotation is removed (default: what the file says, or sky)");
  app.add_flag("--cube", command.cube,
               "Make a cube with one plane for each channel, instead of one image of all channels");
  add_text(app, "--channels-per-plane", "N", command.channels_per_plane,
           "Combine N channels in each plane of a cube; implies --cube (default: 1)");
  add_text(app, "--band", "MIN:MAX", command.band,
           "Use only channels between these frequencies, such as 1.2GHz:1.3GHz (default: all)");
  add_text(app, "--start", "TIME", command.start,
           "Use only data from this UTC time on, such as 2024-03-01T04:00:00 (default: from the first)");
  add_text(app, "--end", "TIME", command.end, "Use only data up to this UTC time (default: to the last)");
  add_text(app, "--phase-centre", "RA,DEC", command.phase_centre,
           "Centre the image here, such as 19h39m25s,-63d42m45s (default: the data's phase centre)");
  add_text(
      app, "--beam", "CONFIG", command.beam,
      "Divide the image by the primary beam of this configuration, averaged over the data (default: no correction)");
  add_repeated(app, "--set", "KEY=VALUE", command.assignments,
               "Override a key of --beam, such as beam.diameter_m=15; may be repeated");
  add_text(app, "--beam-cutoff", "POWER", command.beam_cutoff,
           "Blank the image where that beam is weaker than this (default: 0.1)");
  add_text(app, "--beam-image", "FILE.fits", command.beam_image, "Also write that average beam to this file");
  app.add_flag("--beam-at-phase-centre", command.beam_at_phase_centre,
               "Point the beams at the data's phase centre, instead of where the file says the antennas pointed");
  add_text(app, "--column", "NAME", command.column,
           "Data column to image (default: CORRECTED_DATA if there is one, or DATA)");
  add_text(app, "--field", "NUMBER|NAME", command.field, "Field to image (default: the first)");
  add_text(app, "--window", "NUMBER", command.window, "Use only this spectral window (default: all)");
  add_text(app, "--tolerance", "T", command.tolerance,
           "Relative error allowed in the image, compared with a direct Fourier sum (default: 1e-4)");
  app.add_flag("--w-projection", command.w_projection,
               "Grid by W-projection, which is accurate to a few percent and takes no --tolerance");
  add_read_flags(app, command.reading);
  add_run_flags(app, command.flags, "Precision of the arithmetic and the image (default: single)",
                "Replace the outputs if they exist");
  add_clean_flags(app, command.clean);
}

void add_map_flags(CLI::App& app, MapFlags& flags) {
  add_text(app, "--map-unit", "UNIT", flags.unit,
           "Unit of a --sky image or HEALPix map, such as K or Jy/pixel (default: what its header says)");
  add_text(app, "--map-frequency", "FREQUENCY,...", flags.frequency,
           "Frequency of such a map, as in 408MHz, or one for each HEALPix column (default: what its header says)");
  add_text(app, "--map-coordinates", "equatorial|galactic", flags.coordinates,
           "Coordinates of a HEALPix map (default: what its header says)");
  add_text(app, "--map-spectral-index", "ALPHA", flags.spectral_index,
           "Spectral index of the flux, for a map in Jy that has one frequency (default: 0)");
  add_text(app, "--map-temperature-index", "BETA", flags.temperature_index,
           "Spectral index of the temperature, such as -2.55; required for a map in kelvin that has one frequency "
           "(default: none)");
  add_text(app, "--map-interpolation", "spline|nearest", flags.interpolation,
           "How a --sky cube gives the flux between its planes; a spline gives none beyond them (default: spline)");
}

void add_gain_flags(CLI::App& app, GainFlags& flags) {
  add_text(app, "--gains", "FILE.h5", flags.file,
           "Corrupt the model with the solutions of this H5parm, in place of the gains of --beam (default: none)");
  add_text(app, "--solset", "NAME", flags.solset, "Set of solutions to take from --gains (default: its only one)");
  add_repeated(app, "--soltab", "NAMES", flags.soltabs,
               "Tables of --gains to apply, in order, such as phase000,amplitude000 (default: all)");
  add_text(app, "--flagged-gains", "zero|unit|nan", flags.flagged,
           "Where a solution is flagged, make the model 0, leave it without gains, or make it NaN (default: refuse, "
           "unless those samples are flagged too)");
  app.add_flag("--nearest-gains", flags.nearest,
               "For times and channels far beyond the solutions, use the nearest instead of refusing");
}

void add_predict(CLI::App& program, PredictCommand& command) {
  CLI::App& app =
      *program.add_subcommand("predict", "Compute a model's visibilities and store them in an existing file");
  app.footer("Example: fringekit predict field.ms --sky sources.txt --mode subtract --from DATA");
  add_text(app, "vis", "FILE.ms|FILE.uvh5", command.visibilities,
           "Measurement Set or UVH5 file, which is changed in place")
      ->required();
  add_repeated(
      app, "--sky", "FILE", command.skies,
      "Source list, catalogue, FITS image or HEALPix map to predict; may be repeated. Give either this or --model");
  app.add_option("--model", command.models,
                 "Model images or cubes to predict, in Jy/pixel; each holds different channels or Stokes parameters")
      ->type_name("FILE.fits");
  add_text(app, "--column", "NAME", command.column,
           "Column for the result, created if missing (default: MODEL_DATA, or CORRECTED_DATA with --from)");
  add_text(app, "--mode", "write|add|subtract", command.mode,
           "Write the model to the column, add it, or subtract it (default: write)");
  add_text(app, "--from", "NAME", command.from,
           "Add the model to, or subtract it from, this column, and store the result in --column (default: --column "
           "itself)");
  add_text(app, "--field", "NUMBER|NAME|all", command.field,
           "Field to predict; required if the file has several (default: its only field)");
  add_text(app, "--window", "NUMBER", command.window, "Predict only this spectral window (default: all)");
  app.add_flag("--resume", command.resume, "Start the run, continue it if it was stopped, or exit if it is complete");
  add_text(app, "--polarisation-frame", "sky|feeds", command.polarisation_frame,
           "Frame to store the model in; with feeds, parallactic rotation is applied (default: that of the data "
           "that the model joins; otherwise sky, or feeds with --beam)");
  add_text(app, "--beam", "CONFIG", command.beam,
           "Apply the primary beams, gains, pointing errors and smearing of this configuration (default: none)");
  add_repeated(app, "--set", "KEY=VALUE", command.assignments,
               "Override a key of --beam, such as gains.seed=4; may be repeated");
  app.add_flag("--beam-at-phase-centre", command.beam_at_phase_centre,
               "Point the beams at the phase centre, instead of where the file says the antennas pointed");
  add_gain_flags(app, command.gains);
  app.add_flag("--smearing", command.smearing, "Apply bandwidth and time smearing over each channel and integration");
  app.add_flag("--ignore-horizon", command.ignore_horizon,
               "Keep sources that are below the horizon, instead of leaving them out");
  add_repeated(app, "--patch", "NAMES", command.patches,
               "Keep only the sources of these patches, such as CasA,CygA; may be repeated (default: all)");
  add_text(app, "--min-flux", "JY", command.min_flux, "Keep only sources brighter than this (default: all)");
  add_text(app, "--radius", "ANGLE", command.radius,
           "Keep only sources within this angle of the phase centre, such as 2deg (default: all)");
  add_text(app, "--sky-dialect", "makesourcedb|oskar", command.sky_dialect,
           "Interpret source lists as DP3 (makesourcedb) or OSKAR does (default: told from the column names)");
  add_text(
      app, "--position-angle-from", "source|phase_centre", command.position_angle_from,
      "Measure position angles from north at the source or at the phase centre (default: what the sky's format does)");
  add_map_flags(app, command.maps);
  add_sum_flags(app, command.sum);
  app.add_flag("--nearest-plane", command.nearest_plane,
               "For channels that --model does not cover, use its nearest plane instead of refusing");
  app.add_flag("--distant-model", command.distant_model,
               "Accept a --model that lies more than 5 degrees outside the field");
  add_read_flags(app, command.reading);
  add_run_flags(app, command.flags,
                "Precision of the arithmetic; the column keeps its own (default: what --beam sets, or single)",
                "Allow replacing data that are not a model, or a column that a stopped run left unfinished");
}

void add_info(CLI::App& program, InfoCommand& command) {
  CLI::App& app =
      *program.add_subcommand("info", "Summarise a sky model, antenna layout, beam, gains or visibility file");
  app.footer("Example: fringekit info field.ms --png coverage.png");
  add_text(app, "path", "FILE", command.path, "File or folder to summarise; its type is detected from its content")
      ->required();
  app.add_flag("--json", command.json, "Print one JSON object instead of lines of text");
  add_text(app, "--png", "FILE.png", command.png,
           "Also plot the sources, the antennas or the uv coverage in this file");
  app.add_flag("--overwrite", command.overwrite, "Replace the plot if it exists");
}

/// Breaks each option's help between words, so that it fits beside the names in a terminal of 100 columns.
class WrappedHelp final : public CLI::Formatter {
 public:
  WrappedHelp() { column_width(32); }

  std::string make_option_desc(const CLI::Option* option) const override {
    const std::size_t width = 100 - get_column_width();
    std::string text = option->get_description();
    for (std::size_t line = 0; text.size() - line > width; ++line) {
      line = text.rfind(' ', line + width);
      text[line] = '\n';
    }
    return text;
  }
};

std::string version_text() {
  const BuildInfo build = build_info();
  return fmt::format("fringekit {}\nKokkos {}, back end {}\n{}; {}\n", build.version, build.kokkos_version, back_end(),
                     build.options, FRINGEKIT_CASACORE != 0 ? "casacore" : "no casacore");
}

/// Returns the flag or command of `app` that `typed` resembles.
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
  std::string word = typed.substr(0, typed.find('='));
  word.erase(0, word.find_first_not_of('-'));
  const auto meant = detail::closest_word(word, known);
  if (!meant) return std::nullopt;
  return (flag ? "--" : "") + *meant;
}

/// A mistyped flag also leaves a required one missing. The slip is reported, since that is the cause.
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
  CLI::App program("Simulates, predicts and images radio-interferometer data.", "fringekit");
  program.set_version_flag("--version", "", "Print the version, and whether this build runs on a GPU or a CPU");
  program.require_subcommand(1);
  program.formatter(std::make_shared<WrappedHelp>());
  program.footer("Run 'fringekit COMMAND --help' to see a command's options.");
  SimulateCommand simulate;
  BeamCommand beam;
  ImageCommand image;
  PredictCommand predict;
  InfoCommand info;
  add_simulate(program, simulate);
  add_beam(program, beam);
  add_image(program, image);
  add_predict(program, predict);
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
  if (program.got_subcommand("simulate")) return simulate;
  if (program.got_subcommand("beam")) return beam;
  if (program.got_subcommand("image")) return image;
  if (program.got_subcommand("predict")) return predict;
  return info;
}

}  // namespace fringekit::cli
