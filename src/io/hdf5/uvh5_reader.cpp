#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fringekit/io/uvh5.hpp"
#include "io/hdf5/file.hpp"
#include "io/hdf5/uvh5_header.hpp"

namespace fringekit {
namespace {

using detail::hdf5::Dataset;
using detail::hdf5::File;
using detail::hdf5::Shape;
using detail::hdf5::Slab;

// Bounds what is held beside the caller's rows.
constexpr std::int64_t rows_at_once = 1 << 15;

class Uvh5Reader final : public VisibilitySource {
 public:
  explicit Uvh5Reader(const std::filesystem::path& path)
      : file_(File::open(path)), header_(detail::read_uvh5_header(file_)), vis_(file_.dataset("Data/visdata")) {
    VisibilityHeader& model = header_.model;
    // Old files have an axis for their one spectral window.
    has_window_axis_ = vis_.shape().size() == 4;
    const Shape samples = slab_of({0, model.rows, 0, std::ssize(model.frequency_hz)}).count;
    const auto part_bytes = vis_.require_shape(samples).complex_part_bytes();
    if (!part_bytes) vis_.refuse("is not complex; expected pairs named r and i");
    model.precision = *part_bytes > sizeof(float) ? FloatWidth::double_precision : FloatWidth::single_precision;
    flags_ = open("Data/flags", samples);
    weights_ = open("Data/nsamples", samples);
    nothing_flagged_ = flags_.constant() == 0.0;
    unit_weights_ = weights_.constant() == 1.0;

    antenna1_ = open("Header/ant_1_array", {model.rows});
    antenna2_ = open("Header/ant_2_array", {model.rows});
    time_ = open("Header/time_array", {model.rows});
    integration_ = open("Header/integration_time", {model.rows});
    uvw_ = open("Header/uvw_array", {model.rows, 3});
    lst_ = open_if_present("Header/lst_array");
    apparent_ra_ = open_if_present("Header/phase_center_app_ra");
    apparent_dec_ = open_if_present("Header/phase_center_app_dec");
    frame_angle_ = open_if_present("Header/phase_center_frame_pa");
  }

  const VisibilityHeader& header() const override { return header_.model; }

  void read_rows(std::int64_t first_row, std::int64_t count, std::vector<VisibilityRow>& rows) override {
    detail::require_within({first_row, count, 0, 0}, header());
    rows.resize(count);
    for (std::int64_t done = 0; done < count; done += rows_at_once) {
      fill_rows(first_row + done, std::min(rows_at_once, count - done), &rows[done]);
    }
  }

  void read(const BlockRange& range, VisibilityBlock<float>& block) override { read_block(range, block); }
  void read(const BlockRange& range, VisibilityBlock<double>& block) override { read_block(range, block); }

 private:
  Dataset open(const std::string& name, const Shape& shape) const {
    Dataset dataset = file_.dataset(name);
    dataset.require_shape(shape);
    return dataset;
  }

  std::optional<Dataset> open_if_present(const std::string& name) const {
    return file_.has(name) ? std::optional(open(name, {header().rows})) : std::nullopt;
  }

  Slab slab_of(const BlockRange& range) const {
    const std::int64_t correlations = std::ssize(header().correlations);
    if (has_window_axis_) {
      return {{range.first_row, 0, range.first_channel, 0}, {range.rows, 1, range.channels, correlations}};
    }
    return {{range.first_row, range.first_channel, 0}, {range.rows, range.channels, correlations}};
  }

  static std::vector<double> column(const Dataset& dataset, std::int64_t first, std::int64_t count) {
    Slab slab = dataset.whole();
    slab.start[0] = first;
    slab.count[0] = count;
    const std::int64_t width = slab.count.size() == 2 ? slab.count[1] : 1;
    std::vector<double> values(count * width);
    dataset.read(slab, values.data());
    const auto bad = std::ranges::find_if_not(values, [](double value) { return std::isfinite(value); });
    if (bad != values.end()) {
      dataset.refuse(fmt::format("is not finite in row {}", first + (bad - values.begin()) / width));
    }
    return values;
  }

  static std::vector<double> column_or(const std::optional<Dataset>& dataset, std::int64_t first, std::int64_t count,
                                       double absent) {
    return dataset ? column(*dataset, first, count) : std::vector(count, absent);
  }

  std::vector<std::int32_t> antenna_indices(const Dataset& dataset, std::int64_t first, std::int64_t count) const {
    std::vector<std::int64_t> numbers(count);
    dataset.read({{first}, {count}}, numbers.data());
    std::vector<std::int32_t> indices(count);
    for (std::int64_t k = 0; k < count; ++k) {
      const auto found = header_.antenna_index.find(numbers[k]);
      if (found == header_.antenna_index.end()) {
        dataset.refuse(fmt::format("row {} has antenna {}, which is not in antenna_numbers", first + k, numbers[k]));
      }
      indices[k] = found->second;
    }
    return indices;
  }

  void fill_rows(std::int64_t first, std::int64_t count, VisibilityRow* rows) const {
    const Direction catalogue = header().phase_centre.value_or(Direction{});
    const auto antenna1 = antenna_indices(antenna1_, first, count);
    const auto antenna2 = antenna_indices(antenna2_, first, count);
    const auto time = column(time_, first, count);
    const auto integration = column(integration_, first, count);
    const auto uvw = column(uvw_, first, count);
    const auto lst = column_or(lst_, first, count, 0);
    const auto ra = column_or(apparent_ra_, first, count, catalogue.ra_rad);
    const auto dec = column_or(apparent_dec_, first, count, catalogue.dec_rad);
    const auto frame_angle = column_or(frame_angle_, first, count, 0);
    for (std::int64_t k = 0; k < count; ++k) {
      const double midnight = std::floor(time[k] - 0.5) + 0.5;
      rows[k] = {.antenna1 = antenna1[k],
                 .antenna2 = antenna2[k],
                 .time = {midnight, time[k] - midnight},
                 .integration_s = integration[k],
                 .uvw_m = {-uvw[3 * k], -uvw[3 * k + 1], -uvw[3 * k + 2]},
                 .centre = {lst[k], {ra[k], dec[k]}, frame_angle[k]}};
    }
  }

  template <class Real>
  void read_block(const BlockRange& range, VisibilityBlock<Real>& block) {
    detail::require_within(range, header());
    block.range = range;
    read_rows(range.first_row, range.rows, block.rows);
    const std::int64_t samples = range.rows * range.channels * std::ssize(header().correlations);
    block.vis.resize(samples);
    block.weight.resize(unit_weights_ ? 0 : samples);
    block.flagged.resize(nothing_flagged_ ? 0 : samples);
    if (samples == 0) return;

    const Slab slab = slab_of(range);
    vis_.read(slab, block.vis.data());
    const auto scale = static_cast<Real>(header_.scale);
    for (std::complex<Real>& value : block.vis) value = scale * std::conj(value);
    if (!unit_weights_) weights_.read(slab, block.weight.data());
    if (!nothing_flagged_) flags_.read(slab, block.flagged.data());
  }

  File file_;
  detail::Uvh5Header header_;
  Dataset vis_, flags_, weights_, antenna1_, antenna2_, time_, integration_, uvw_;
  std::optional<Dataset> lst_, apparent_ra_, apparent_dec_, frame_angle_;
  bool has_window_axis_ = false;
  bool nothing_flagged_ = false;
  bool unit_weights_ = false;
};

}  // namespace

std::unique_ptr<VisibilitySource> open_uvh5(const std::filesystem::path& path) {
  return std::make_unique<Uvh5Reader>(path);
}

}  // namespace fringekit
