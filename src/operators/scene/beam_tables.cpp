#include "operators/scene/beam_tables.hpp"

namespace fringekit::detail {
namespace {

static_assert(std::is_same_v<std::variant_alternative_t<static_cast<int>(BeamKind::station), Beam>, ApertureArray>);

IndexRun add_planes(const std::vector<double>& frequency_hz, std::vector<double>& numbers) {
  const IndexRun planes{std::ssize(numbers), std::ssize(frequency_hz)};
  numbers.insert(numbers.end(), frequency_hz.begin(), frequency_hz.end());
  return planes;
}

void describe(const Beam& beam, bool may_be_steered, BeamTables& tables, BeamRecord& record) {
  record.kind = static_cast<BeamKind>(beam.index());
  if (const auto* gaussian = std::get_if<GaussianBeam>(&beam)) {
    record.gaussian = {gaussian->fwhm_rad, gaussian->reference_frequency_hz};
  } else if (const auto* oskar = std::get_if<OskarGaussianBeam>(&beam)) {
    record.gaussian = {oskar->voltage_fwhm_rad, oskar->reference_frequency_hz};
    record.normalise_at_centre = may_be_steered && oskar->normalise_at_centre;
  } else if (const auto* airy = std::get_if<AiryBeam>(&beam)) {
    record.airy = {airy->diameter_m, airy->blockage_diameter_m / airy->diameter_m};
  } else if (const auto* taper = std::get_if<CosineTaperBeam>(&beam)) {
    record.planes = add_planes(taper->frequency_hz, tables.numbers);
    for (const auto& feeds : taper->lobes) {
      for (const CosineTaperBeam::Lobe& lobe : feeds) {
        tables.numbers.insert(tables.numbers.end(), lobe.squint_rad.begin(), lobe.squint_rad.end());
        tables.numbers.insert(tables.numbers.end(), lobe.fwhm_rad.begin(), lobe.fwhm_rad.end());
      }
    }
  } else if (const auto* cube = std::get_if<TabulatedBeam>(&beam)) {
    record.correlations = cube->correlations;
    record.planes = add_planes(cube->frequency_hz, tables.numbers);
    for (int axis = 0; axis < 2; ++axis) {
      const auto ends = covered_interval(axis == 0 ? cube->l_extent : cube->m_extent);
      std::copy(ends.begin(), ends.end(), record.cube_extent[axis]);
    }
    record.first_value = tables.cube_samples;
    // A whole number of 2 x 2 matrices keeps the next cube's samples aligned.
    tables.cube_samples += (record.antennas * cube->correlations + 3) / 4 * 4;
  } else if (const auto* field = std::get_if<FieldBeam>(&beam)) {
    record.field = {field->azimuths,         field->zenith_angles,          field->first_azimuth_rad,
                    field->azimuth_step_rad, field->first_zenith_angle_rad, field->zenith_angle_step_rad};
    record.planes = add_planes(field->frequency_hz, tables.numbers);
    record.lowest_height = lowest_height(*field);
    record.first_value = tables.field_values;
    tables.field_values += std::ssize(field->values);
  }
}

}  // namespace

BeamTables::BeamTables(const Scene& scene, const Method& method) : records(beam_count(scene.simulation())) {
  const Simulation& simulation = scene.simulation();
  for (Index k = 0; k < method.beam_antennas; ++k) {
    ++records[beam_index(simulation, simulation.telescope.antennas[method.first_beam_antenna + k])].antennas;
  }
  for (int index = 0; index < beam_count(simulation); ++index) {
    if (records[index].antennas == 0) continue;
    describe(beam_at(simulation, index), !simulation.steering.empty(), *this, records[index]);
  }
}

BeamCubeAxes cube_axes(const TabulatedBeam& cube) {
  return {cube.l_samples,   cube.m_samples,   cube.correlations, cube.l_extent[0],
          cube.l_extent[1], cube.m_extent[0], cube.m_extent[1],  cube.frequency_hz};
}

}  // namespace fringekit::detail
