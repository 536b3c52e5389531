#pragma once

// Whole observations, as host data and as an OSKAR user's files.

#include <filesystem>

#include "fringekit/pipeline/simulate.hpp"

namespace fringekit::perf {

enum class Effect { none, screen, spherical_waves, turned_dipoles };

struct ObservationSize {
  int stations;
  double radius_m;
  int elements;  ///< 0 for dishes.
  int sources;
  double sky_radius;
  double frequency_hz;
  double width_hz;
  int channels;
  int times;
  Effect effect = Effect::none;

  double samples() const { return 0.5 * stations * (stations - 1) * channels * times; }
  double terms() const { return samples() * sources; }
};

/// A new folder among the temporary files, which goes when this does.
struct ScratchFolder {
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::filesystem::path path;
};

Simulation simulation_of(const ObservationSize& work);

/// Writes the same as `oskar.ini`, its telescope folder and its sky, into `folder`.
void write_observation(const ObservationSize& work, const std::filesystem::path& folder);

/// The relative L2 error of some samples in a file's column, against a direct sum in double.
double sampled_error(const Simulation& simulation, const std::filesystem::path& path,
                     const std::string& column = "DATA");

}  // namespace fringekit::perf
