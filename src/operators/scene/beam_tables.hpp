#pragma once

#include <vector>

#include "operators/scene/beam_evaluator.hpp"
#include "operators/scene/method.hpp"
#include "stream/staged_array.hpp"

namespace fringekit::detail {

/// A simulation's beams as the device reads them, but for stations and the values of cubes and fields.
struct BeamTables {
  BeamTables(const Scene& scene, const Method& method);

  Index bytes() const { return bytes_in(records, numbers); }

  std::vector<BeamRecord> records;
  std::vector<double> numbers;
  Index field_values = 0;
  Index cube_samples = 0;  ///< For each source.
};

BeamCubeAxes cube_axes(const TabulatedBeam& cube);

}  // namespace fringekit::detail
