#pragma once

#include <vector>

#include "operators/scene/beam_evaluator.hpp"
#include "operators/scene/method.hpp"

namespace fringekit::detail {

/// A simulation's beams as the device reads them, but for the values of cubes and fields.
struct BeamTables {
  BeamTables(const Scene& scene, const Method& method);

  Index bytes() const;

  std::vector<BeamRecord> records;
  std::vector<double> numbers;
  std::vector<StationShape> shapes;
  std::vector<IndexRun> levels;
  std::vector<SteeredElement> elements;
  std::vector<DipolePair> dipoles;
  Index field_values = 0;
  Index cube_samples = 0;  ///< For each source.
};

/// The elements of all stations whose beams are evaluated.
struct StationWork {
  double stepped = 0;  ///< In array factors.
  double direct = 0;   ///< With dipoles of their own.
};

StationWork station_work(const Scene& scene, const Method& method);

BeamCubeAxes cube_axes(const TabulatedBeam& cube);

}  // namespace fringekit::detail
