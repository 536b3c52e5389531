#include "io/solutions/h5parm.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "io/text/fields.hpp"
#include "model/host_limits.hpp"

namespace fringekit::detail::h5parm {
namespace {

/// In the order of SolutionKind. The first word of each is the one that is written.
constexpr std::array<std::string_view, 6> titles{"amplitude scalaramplitude commonscalaramplitude",
                                                 "phase scalarphase commonscalarphase",
                                                 "tec",
                                                 "clock delay",
                                                 "rotation rotationangle commonrotationangle",
                                                 "rotationmeasure"};

/// In the order of `SolutionTable::values`.
enum Axis { dir, time, freq, ant, pol };
constexpr std::array<std::string_view, 5> axis_names{"dir", "time", "freq", "ant", "pol"};

/// Where one of those lies in the file's array.
struct StoredAxis {
  std::optional<std::size_t> place;
  std::int64_t size = 1;
  std::int64_t stride = 0;  ///< Within one direction's values.
};

using StoredAxes = std::array<StoredAxis, axis_names.size()>;

StoredAxes read_axes(const hdf5::Dataset& values) {
  const std::string text = values.text_attribute("AXES");
  const Fields names = text.empty() ? Fields{} : split(text, Separator::comma);
  const hdf5::Shape& shape = values.shape();
  if (names.size() != shape.size() || std::ranges::count(shape, 0) > 0) {
    values.refuse(fmt::format("has shape {} and AXES {}; expected a name and one entry or more for each axis",
                              hdf5::shape_text(shape), excerpt(text)));
  }
  StoredAxes axes;
  std::int64_t stride = 1;
  for (std::size_t place = shape.size(); place-- > 0;) {
    const auto known = std::ranges::find(axis_names, names[place]) - axis_names.begin();
    if (known == std::ssize(axis_names) && shape[place] == 1) continue;
    if (known == std::ssize(axis_names) || axes[known].place) {
      values.refuse(
          fmt::format("has AXES {}; expected time, freq, ant, dir and pol, each at most once", excerpt(text)));
    }
    axes[known] = {place, shape[place], stride};
    if (known != dir) stride *= shape[place];
  }
  return axes;
}

/// DP3 goes by the order alone and LoSoTo by the labels, so the two must agree.
bool are_circular(const hdf5::Dataset& dataset) {
  const std::string labels = lower_case(fmt::format("{}", fmt::join(dataset.texts(), ",")));
  if (dataset.size() == 1 || is_among(labels, "xx,yy xx,xy,yx,yy x,y")) return false;
  if (is_among(labels, "rr,ll rr,rl,lr,ll r,l")) return true;
  dataset.refuse(fmt::format("is {}; expected XX,YY or XX,XY,YX,YY in that order, or the same with R and L",
                             excerpt(fmt::format("{}", fmt::join(dataset.texts(), ",")))));
}

/// The values of one direction in the file's order, with NaN for those of weight 0.
std::vector<double> read_direction(const hdf5::Dataset& values, const std::optional<hdf5::Dataset>& weights,
                                   const StoredAxis& directions, std::int64_t direction) {
  hdf5::Slab slab = values.whole();
  if (directions.place) {
    slab.start[*directions.place] = direction;
    slab.count[*directions.place] = 1;
  }
  std::vector<double> own(values.size(std::numeric_limits<std::int64_t>::max()) / directions.size);
  values.read(slab, own.data());
  if (!weights) return own;
  std::vector<double> weight(own.size());
  weights->read(slab, weight.data());
  for (std::size_t k = 0; k < own.size(); ++k) {
    if (weight[k] == 0) own[k] = std::numeric_limits<double>::quiet_NaN();
  }
  return own;
}

}  // namespace

std::vector<std::string> soltabs_of(const hdf5::File& file, const std::string& solset) {
  std::vector<std::string> names = file.is_group(solset) ? file.members(solset) : std::vector<std::string>();
  std::erase_if(names, [&](const std::string& name) { return !file.has(fmt::format("{}/{}/val", solset, name)); });
  return names;
}

std::vector<std::string> solsets_of(const hdf5::File& file) {
  std::vector<std::string> names = file.members("/");
  std::erase_if(names, [&](const std::string& name) { return soltabs_of(file, name).empty(); });
  return names;
}

std::string title_of(SolutionKind kind) {
  const std::string_view words = titles.at(static_cast<std::size_t>(kind));
  return std::string(words.substr(0, words.find(' ')));
}

std::optional<SolutionKind> kind_titled(const std::string& title) {
  const auto* const found = std::ranges::find_if(titles, [&](std::string_view each) { return is_among(title, each); });
  if (found == titles.end()) return std::nullopt;
  return static_cast<SolutionKind>(found - titles.begin());
}

SolutionTable read_soltab(const hdf5::File& file, const std::string& group, SolutionKind kind) {
  const hdf5::Dataset values = file.dataset(group + "/val");
  // The values and the weights of a direction are held beside the result.
  const std::int64_t count = values.size(spare_memory_bytes() / (3 * std::int64_t{sizeof(double)}));
  if (count == 0) values.refuse("holds no values");
  const StoredAxes axes = read_axes(values);
  std::optional<hdf5::Dataset> weights;
  if (file.has(group + "/weight")) weights.emplace(file.dataset(group + "/weight")).require_shape(values.shape());
  const auto entries = [&](Axis axis) {
    hdf5::Dataset dataset = file.dataset(fmt::format("{}/{}", group, axis_names[axis]));
    dataset.require_shape({axes[axis].size});
    return dataset;
  };

  SolutionTable table{group.substr(group.rfind('/') + 1), kind};
  if (axes[dir].place) table.directions = entries(dir).texts();
  if (axes[time].place) table.time_mjd_s = entries(time).finite_values();
  if (axes[freq].place) table.frequency_hz = entries(freq).finite_values();
  if (axes[ant].place) table.antennas = entries(ant).texts();
  if (axes[pol].place && file.has(group + "/pol")) table.circular = are_circular(entries(pol));
  table.polarisations = static_cast<int>(std::min<std::int64_t>(axes[pol].size, std::numeric_limits<int>::max()));
  const bool descends = !std::ranges::is_sorted(table.frequency_hz);
  if (descends) std::ranges::reverse(table.frequency_hz);

  table.values.reserve(count);
  for (std::int64_t direction = 0; direction < axes[dir].size; ++direction) {
    const std::vector<double> own = read_direction(values, weights, axes[dir], direction);
    for (std::int64_t cell = 0; cell < axes[time].size * axes[freq].size; ++cell) {
      const std::int64_t f = cell % axes[freq].size;
      const std::int64_t first =
          cell / axes[freq].size * axes[time].stride + (descends ? axes[freq].size - 1 - f : f) * axes[freq].stride;
      for (std::int64_t antenna = 0; antenna < axes[ant].size; ++antenna) {
        for (std::int64_t k = 0; k < axes[pol].size; ++k) {
          table.values.push_back(own[first + antenna * axes[ant].stride + k * axes[pol].stride]);
        }
      }
    }
  }
  // A solver that diverges leaves these, and does not always flag them.
  const auto is_huge = [&](double value) {
    return kind == SolutionKind::amplitude && std::abs(value) > largest_amplitude;
  };
  std::ranges::replace_if(table.values, is_huge, std::numeric_limits<double>::quiet_NaN());
  return table;
}

}  // namespace fringekit::detail::h5parm
