#include "visibilities.hpp"

#include <fmt/format.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "bindings.hpp"
#include "cli/shared_flags.hpp"
#include "command_line.hpp"
#include "fringekit/astro/frame.hpp"
#include "fringekit/core/error.hpp"
#include "fringekit/io/selection.hpp"
#include "headers.hpp"
#include "host_array.hpp"
#include "model/recorded_frame.hpp"
#include "runtime.hpp"

namespace fringekit::python {
namespace {

namespace nb = nanobind;

/// `Centres` as plain numbers.
using CentreTable = std::map<std::pair<double, double>, std::array<double, 4>>;

/// Calls `visit(range)` for whole rows of a few megabytes at a time, and stops on Ctrl-C.
template <class Visit>
void each_block(const VisibilityHeader& header, const Visit& visit) {
  const std::int64_t channels = std::ssize(header.frequency_hz), step = (1 << 18) / (channels + 1) + 1;
  for (std::int64_t row = 0; row < header.rows; row += step) {
    throw_if_stopping();
    visit(BlockRange{row, std::min(step, header.rows - row), 0, channels});
  }
}

ApparentCentre centre_at(const VisibilityHeader& header, const JulianDate& time) {
  const ObserverFrame frame(time, header.earth, header.telescope.centre_itrf_m);
  if (header.phase_centre) return frame.apparent_centre(*header.phase_centre);
  return {frame.lst_rad(), {frame.lst_rad(), to_geodetic(header.telescope.centre_itrf_m).latitude_rad}, 0};
}

/// Copies all the visibilities, and calls `complete(row)` for each row on its way.
template <class Complete>
void copy_to(VisibilitySink& sink, VisibilitySource& source, const Complete& complete) {
  VisibilityHeader header = source.header();
  header.has_flags = true;
  const auto copy_through = [&](auto block) {
    each_block(header, [&](const BlockRange& range) {
      source.read(range, block);
      std::ranges::for_each(block.rows, complete);
      sink.write(block);
    });
  };
  sink.begin(header);
  const bool single = header.precision == FloatWidth::single_precision;
  single ? copy_through(VisibilityBlock<float>()) : copy_through(VisibilityBlock<double>());
  sink.finish();
}

nb::dict read_file(const Arguments& arguments) {
  OwnVisibilities data;
  run([&] {
    const auto command = parse<cli::ImageCommand>(arguments);
    ReadOptions reading = cli::parse_read_flags(command.reading);
    if (command.polarisation_frame) reading.polarisation_frame = cli::parse_frame(*command.polarisation_frame);
    reading.separate_windows = command.window.has_value();
    const std::string& path = command.visibilities.front();
    const VisibilitySet set = open_visibilities(path, command.column, reading);
    const std::vector<VisibilitySource*> windows = choose_windows(set, command.field, command.window);
    if (windows.size() > 1) {
      throw InputError(fmt::format("{}: has {} spectral windows; choose one with --window", path, windows.size()));
    }
    detail::require_sure_frame(*windows.front());
    copy_to(data, *windows.front(), [](const VisibilityRow& /*row*/) {});
    VisibilityHeader& header = data.values->arrays().header;
    if (command.polarisation_frame) header.polarisation_frame = reading.polarisation_frame;
    // A file's sidereal times hold a UT1 that it may not state, and its baselines were made with them.
    data.keep_centres();
    for (auto& [time, centre] : data.centres) {
      // The reader puts the catalogue's direction where a file has no apparent one.
      if (!header.phase_centre || centre.direction.dec_rad != header.phase_centre->dec_rad) continue;
      const ApparentCentre own = centre_at(header, {time.first, time.second});
      centre = {centre.lst_rad, own.direction, own.frame_angle_rad};
    }
  });
  return data.to_python();
}

void write_file(const nb::dict& fields, const nb::bytes& path, bool overwrite) {
  const CallerVisibilities given = from_python(fields);
  const std::string name(path.c_str(), path.size());
  Centres centres;
  for (const auto& [time, of] : nb::cast<CentreTable>(fields["centres"]))
    centres[time] = {of[0], {of[1], of[2]}, of[3]};
  run([&] {
    const std::shared_ptr<VisibilitySource> source = borrow_arrays(given, given.header);
    const std::unique_ptr<VisibilitySink> file = create_visibilities(name, overwrite);
    copy_to(*file, *source, [&](VisibilityRow& row) {
      const auto [entry, is_new] = centres.try_emplace({row.time.day, row.time.fraction});
      if (is_new) entry->second = centre_at(given.header, row.time);
      row.centre = entry->second;
    });
  });
}

}  // namespace

void OwnVisibilities::begin(const VisibilityHeader& header) {
  const bool single = header.precision == FloatWidth::single_precision;
  const auto row_samples = static_cast<double>(header.frequency_hz.size() * header.correlations.size());
  // A sample has a weight and a flag beside its value, and a row has its coordinates.
  require_host_memory("the visibilities", static_cast<double>(header.rows) * (row_samples * (single ? 13 : 21) + 88),
                      "keep them in a file");
  if (single) {
    values = std::make_shared<MemoryVisibilities<float>>();
  } else {
    values = std::make_shared<MemoryVisibilities<double>>();
  }
  values->begin(header);
}

void OwnVisibilities::keep_centres() {
  std::vector<VisibilityRow> rows;
  each_block(values->header(), [&](const BlockRange& range) {
    values->read_rows(range.first_row, range.rows, rows);
    for (const VisibilityRow& row : rows) {
      if (row.centre.lst_rad != 0) centres.try_emplace({row.time.day, row.time.fraction}, row.centre);
    }
  });
}

nb::dict OwnVisibilities::to_python() const {
  const VisibilityArrays& arrays = values->arrays();
  const VisibilityHeader& header = arrays.header;
  const auto rows = static_cast<std::size_t>(header.rows);
  const std::vector samples{rows, header.frequency_hz.size(), header.correlations.size()};
  nb::dict fields = to_dict(header);
  fields["uvw_m"] = host_array(values, arrays.uvw_m, {rows, 3});
  fields["time_jd"] = host_array(values, arrays.time, {rows, 2});
  fields["integration_s"] = host_array(values, arrays.integration_s, {rows});
  fields["antenna1"] = host_array(values, arrays.antenna1, {rows});
  fields["antenna2"] = host_array(values, arrays.antenna2, {rows});
  fields["vis"] = std::visit([&](auto* first) { return host_array(values, first, samples); }, arrays.vis);
  fields["weight"] = host_array(values, arrays.weight, samples);
  fields["flagged"] = host_array(values, reinterpret_cast<bool*>(arrays.flagged), samples);
  fields["has_noise_weights"] = !header.antenna_sigma_jy.empty();
  CentreTable table;
  for (const auto& [time, centre] : centres) {
    table[time] = {centre.lst_rad, centre.direction.ra_rad, centre.direction.dec_rad, centre.frame_angle_rad};
  }
  fields["centres"] = table;
  return fields;
}

CallerVisibilities from_python(const nb::dict& fields) {
  const auto tensor = [&](const char* name) { return nb::cast<std::optional<Tensor>>(fields[name], false); };
  CallerVisibilities given{to_header(fields),
                           nb::cast<Stream>(fields["stream"]),
                           tensor("uvw_m").value(),
                           tensor("time_jd").value(),
                           tensor("integration_s").value(),
                           tensor("antenna1").value(),
                           tensor("antenna2").value(),
                           tensor("vis").value(),
                           tensor("weight"),
                           tensor("flagged")};
  given.header.rows = static_cast<std::int64_t>(given.antenna1.size());
  return given;
}

void bind_visibilities(nb::module_& module) {
  module.def("read_visibilities", read_file);
  module.def("write_visibilities", write_file);
}

}  // namespace fringekit::python
