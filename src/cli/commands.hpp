#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

// What the command line asks for, with values as they were typed.

namespace fringekit::cli {

struct RunFlags {
  std::optional<std::string> precision;
  std::optional<std::string> max_memory;
  bool overwrite = false;
};

/// How visibilities are to be understood.
struct ReadFlags {
  std::optional<std::string> pol_convention;
  std::optional<std::string> sidereal_time;
  bool assume_jy = false;
};

/// How a sky is to be summed.
struct SumFlags {
  std::optional<std::string> method;
  std::optional<std::string> tolerance;
};

struct SimulateCommand {
  std::string configuration;
  std::optional<std::string> output;
  std::vector<std::string> assignments;  ///< KEY=VALUE.
  std::optional<std::string> parts;
  bool dry_run = false;
  bool resume = false;
  RunFlags flags;
  SumFlags sum{};
  std::optional<std::string> gains_output{};
};

struct CleanFlags {
  bool wanted = false;
  bool multiscale = false;
  std::optional<std::string> niter, nmiter, gain, mgain;
  std::optional<std::string> threshold, auto_mask, auto_threshold, mask;
  std::optional<std::string> subbands, spectral_terms;
  std::optional<std::string> dirty, model, residual, source_list;
};

struct ImageCommand {
  std::vector<std::string> visibilities;
  std::string output;
  std::string column;
  std::optional<std::string> size, scale;
  std::optional<std::string> psf, png;
  std::optional<std::string> weight, robust, taper, uv_range;
  std::optional<std::string> stokes, polarisation_frame;
  std::optional<std::string> field, window, band, channels_per_plane;
  std::optional<std::string> tolerance;
  bool cube = false;
  bool w_projection = false;
  RunFlags flags;
  ReadFlags reading{};
  std::optional<std::string> start{}, end{}, phase_centre{};
  std::optional<std::string> beam{}, beam_cutoff{}, beam_image{};
  bool beam_at_phase_centre = false;
  CleanFlags clean{};
  std::vector<std::string> assignments{};
};

struct BeamCommand {
  std::string configuration;
  std::vector<std::string> assignments;
  std::optional<std::string> output;
  std::optional<std::string> png;
  std::optional<std::string> size;
  std::optional<std::string> scale;
  std::optional<std::string> antenna;
  std::optional<std::string> time;
  std::optional<std::string> channel;
  bool overwrite = false;
};

/// What FITS images and HEALPix maps leave open.
struct MapFlags {
  std::optional<std::string> unit, frequency, coordinates, spectral_index, temperature_index, interpolation;
};

/// Which calibration solutions are applied, and how.
struct GainFlags {
  std::optional<std::string> file, solset, flagged;
  std::vector<std::string> soltabs;
  bool nearest = false;
};

struct PredictCommand {
  std::string visibilities;
  std::vector<std::string> skies;
  std::vector<std::string> models;
  std::optional<std::string> column, from;
  std::string mode = "write";
  std::optional<std::string> field, window;
  std::optional<std::string> polarisation_frame;
  bool resume = false;
  std::optional<std::string> beam;
  bool smearing = false;
  bool ignore_horizon = false;
  bool beam_at_phase_centre = false;
  bool nearest_plane = false;
  bool distant_model = false;
  std::optional<std::string> min_flux;
  std::optional<std::string> radius;
  std::optional<std::string> position_angle_from;
  std::optional<std::string> sky_dialect;
  MapFlags maps;
  SumFlags sum;
  RunFlags flags;
  ReadFlags reading{};
  GainFlags gains{};
  std::vector<std::string> patches{};
  std::vector<std::string> assignments{};
};

struct InfoCommand {
  std::string path;
  bool json = false;
  std::optional<std::string> png;
  bool overwrite = false;
};

/// The help or the version.
struct PrintCommand {
  std::string text;
};

using Command = std::variant<PrintCommand, SimulateCommand, BeamCommand, ImageCommand, PredictCommand, InfoCommand>;

/// Throws InputError.
Command parse_arguments(int count, const char* const* arguments);

void run(const SimulateCommand& command);
void run(const BeamCommand& command);
void run(const ImageCommand& command);
void run(const PredictCommand& command);
void run(const InfoCommand& command);

}  // namespace fringekit::cli
