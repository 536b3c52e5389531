#include "operators/scene/beam_tables.hpp"

namespace fringekit::detail {
namespace {

static_assert(std::is_same_v<std::variant_alternative_t<static_cast<int>(BeamKind::station), Beam>, ApertureArray>);

/// Appends the rows of `layout`, or with `descend` the elements that they are made of, as parts of `parent`.
void flatten(const StationLayout& layout, const StationElement& parent, bool divide, bool descend,
             std::vector<StationElement>& flat) {
  for (std::size_t row = 0; row < layout.elements.size(); ++row) {
    StationElement element = layout.elements[row];
    for (int k = 0; k < 3; ++k) {
      element.position_m[k] += parent.position_m[k];
      element.position_error_m[k] += parent.position_error_m[k];
    }
    element.weight *= parent.weight / (divide ? static_cast<double>(layout.elements.size()) : 1);
    element.cable_error_m += parent.cable_error_m;
    if (descend && !layout.tiles.empty()) {
      flatten(layout.tiles[layout.tiles.size() > 1 ? row : 0], element, divide, true, flat);
    } else {
      flat.push_back(element);
    }
  }
}

ElementShape shape_of(const ElementPattern& pattern) {
  return {pattern.kind == ElementKind::dipole,
          pattern.normalise,
          pattern.length_in_metres ? 0 : pattern.dipole_length,
          pattern.length_in_metres ? pattern.dipole_length : 0,
          pattern.taper == ElementTaper::cosine ? pattern.cosine_power : 0,
          pattern.taper == ElementTaper::gaussian ? 1 / pattern.gaussian_fwhm_rad : 0};
}

StationShape add_station(const ApertureArray& station, Conventions conventions, BeamTables& tables) {
  StationShape shape{{std::ssize(tables.levels), 0},
                     shape_of(station.element),
                     station.normalise_at_centre,
                     false,
                     std::ssize(tables.dipoles)};
  std::vector<StationElement> flat;
  for (const StationLayout* layout = &station.layout; layout != nullptr; ++shape.levels.count) {
    const bool tiles_alike = layout->tiles.size() == 1;
    flat.clear();
    flatten(*layout, {}, station.divide_by_elements, !tiles_alike, flat);
    tables.levels.push_back({std::ssize(tables.elements), std::ssize(flat)});
    for (const StationElement& element : flat) {
      SteeredElement steered{{}, {}, element.cable_error_m, {element.weight.real(), element.weight.imag()}};
      for (int k = 0; k < 3; ++k) {
        steered.position_m[k] = element.position_m[k] + element.position_error_m[k];
        steered.error_m[k] = element.position_error_m[k];
      }
      tables.elements.push_back(steered);
    }
    layout = tiles_alike ? layout->tiles.data() : nullptr;
  }

  shape.dipoles_differ =
      shape.element.dipoles && std::any_of(flat.begin(), flat.end(), [&](const StationElement& element) {
        return element.feed_angle_rad != flat.front().feed_angle_rad;
      });
  if (!shape.dipoles_differ) flat.resize(1);
  for (const StationElement& element : flat) {
    // y is a quarter turn from x as on a dish, and so points south.
    DipolePair pair{{math::sincos(element.feed_angle_rad[0]), math::sincos(element.feed_angle_rad[1] - pi / 2)}};
    if (station.element.swap_xy) {
      // x then points north, so that the pair is as the file's feed angles describe it. OSKAR leaves it as it was.
      const double sign = conventions == Conventions::standard ? -1 : 1;
      pair = {{{sign * pair.azimuth[1].sin, sign * pair.azimuth[1].cos}, pair.azimuth[0]}};
    }
    tables.dipoles.push_back(pair);
  }
  return shape;
}

IndexRun add_planes(const std::vector<double>& frequency_hz, std::vector<double>& numbers) {
  const IndexRun planes{std::ssize(numbers), std::ssize(frequency_hz)};
  numbers.insert(numbers.end(), frequency_hz.begin(), frequency_hz.end());
  return planes;
}

void describe(const Beam& beam, Conventions conventions, BeamTables& tables, BeamRecord& record, StationShape& shape) {
  record.kind = static_cast<BeamKind>(beam.index());
  if (const auto* gaussian = std::get_if<GaussianBeam>(&beam)) {
    record.gaussian = {gaussian->fwhm_rad, gaussian->reference_frequency_hz};
  } else if (const auto* oskar = std::get_if<OskarGaussianBeam>(&beam)) {
    record.gaussian = {oskar->voltage_fwhm_rad, oskar->reference_frequency_hz};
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
  } else if (const auto* station = std::get_if<ApertureArray>(&beam)) {
    shape = add_station(*station, conventions, tables);
  }
}

}  // namespace

BeamTables::BeamTables(const Scene& scene, const Method& method)
    : records(beam_count(scene.simulation())), shapes(records.size()) {
  const Simulation& simulation = scene.simulation();
  for (Index k = 0; k < method.beam_antennas; ++k) {
    ++records[beam_index(simulation, simulation.telescope.antennas[method.first_beam_antenna + k])].antennas;
  }
  for (int index = 0; index < beam_count(simulation); ++index) {
    if (records[index].antennas == 0) continue;
    describe(beam_at(simulation, index), simulation.observation.conventions, *this, records[index], shapes[index]);
  }
}

Index BeamTables::bytes() const {
  const auto of = [](const auto& table) { return static_cast<Index>(table.size() * sizeof(table[0])); };
  return of(records) + of(numbers) + of(shapes) + of(levels) + of(elements) + of(dipoles);
}

StationWork station_work(const Scene& scene, const Method& method) {
  const BeamTables tables(scene, method);
  StationWork work;
  for (std::size_t index = 0; index < tables.records.size(); ++index) {
    const StationShape& shape = tables.shapes[index];
    for (Index level = 0; level < shape.levels.count; ++level) {
      (shape.dipoles_differ ? work.direct : work.stepped) +=
          static_cast<double>(tables.records[index].antennas * tables.levels[shape.levels.first + level].count);
    }
  }
  return work;
}

BeamCubeAxes cube_axes(const TabulatedBeam& cube) {
  return {cube.l_samples,   cube.m_samples,   cube.correlations, cube.l_extent[0],
          cube.l_extent[1], cube.m_extent[0], cube.m_extent[1],  cube.frequency_hz};
}

}  // namespace fringekit::detail
