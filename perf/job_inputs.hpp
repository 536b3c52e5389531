#pragma once

// The observations on which whole jobs are timed: dishes that track a field of unpolarised sources for four hours, and
// a compact array under a drifting sky.

#include <filesystem>

#include "fringekit/model/simulation.hpp"

namespace fringekit::perf {

struct FieldSize {
  int dishes;
  double radius_m;  ///< Of the array.
  int sources;
  int channels;
  int times;
  bool has_gaussians = true;

  double samples() const { return 0.5 * dishes * (dishes - 1) * channels * times; }
  bool operator==(const FieldSize&) const = default;
};

/// The observation without its noise, with every number rounded as `write_field` writes it.
Simulation field_simulation(const FieldSize& size, bool with_beam);

/// Writes the configuration `run.toml`, its `layout.txt` and its `sky.txt`, which is a WSClean component list.
/// `beam.toml` is the same configuration with a Gaussian beam.
void write_field(const FieldSize& size, const std::filesystem::path& folder);

/// Writes the field's `sky.txt` alone.
void write_field_sky(const FieldSize& size, const std::filesystem::path& folder);

/// Dishes with an Airy beam look at the zenith, and the sources are points spread evenly over the whole sphere.
Simulation drift_simulation(const FieldSize& size);

/// Writes its `run.toml`, `layout.txt` and `sky.txt`, which has OSKAR's columns.
void write_drift(const FieldSize& size, const std::filesystem::path& folder);

}  // namespace fringekit::perf
