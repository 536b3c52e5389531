#pragma once

// The observation on which whole jobs are timed: dishes that track a field of unpolarised sources for four hours.

#include <filesystem>

#include "fringekit/model/simulation.hpp"

namespace fringekit::perf {

struct FieldSize {
  int dishes;
  double radius_m;  ///< Of the array.
  int sources;
  int channels;
  int times;

  double samples() const { return 0.5 * dishes * (dishes - 1) * channels * times; }
  bool operator==(const FieldSize&) const = default;
};

/// The observation without its noise, with every number rounded as `write_field` writes it.
Simulation field_simulation(const FieldSize& size, bool with_beam);

/// Writes the configuration `run.toml`, its `layout.txt` and its `sky.txt`, which is a WSClean component list.
/// `beam.toml` is the same configuration with a Gaussian beam.
void write_field(const FieldSize& size, const std::filesystem::path& folder);

}  // namespace fringekit::perf
