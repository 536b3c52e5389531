#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "fringekit/model/beam_map.hpp"
#include "fringekit/model/simulation.hpp"

namespace fringekit {

/// Writes the result of `map_beam` as FITS and as a picture, in the forms that docs/command-beam.md describes.
/// Make it before the map, so that a bad path fails early.
class BeamMapWriter {
 public:
  /// Throws InputError if a path cannot be written, or exists and `overwrite` is false.
  BeamMapWriter(const std::filesystem::path& fits, const std::filesystem::path& png, bool overwrite);
  ~BeamMapWriter();

  /// Writes both files, once, and returns the peak power. Neither appears until both are complete.
  /// `map` was made from `simulation`, `antenna` names it in the picture, and `history` goes into the FITS header.
  double write(const BeamMap& map, const Simulation& simulation, const std::string& antenna,
               const std::vector<std::string>& history = {});

 private:
  struct Files;
  std::unique_ptr<Files> files_;
};

}  // namespace fringekit
