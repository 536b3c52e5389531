#include "fringekit/model/visibility_arrays.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/message.hpp"
#include "model/noise_weights.hpp"
#include "model/recorded_frame.hpp"

namespace fringekit {
namespace detail {
namespace {

/// The MJDs of 1900 and 2132. As Julian dates they would put the sky over another part of the Earth.
constexpr double first_modified_date = 15020, last_modified_date = 1e5;

/// A column's set owns its sources, so this one stands in for the arrays.
class BorrowedSource final : public VisibilitySource {
 public:
  explicit BorrowedSource(VisibilitySource& source) : source_(source) {}

  const VisibilityHeader& header() const override { return source_.header(); }
  void read_rows(std::int64_t first_row, std::int64_t count, std::vector<VisibilityRow>& rows) override {
    source_.read_rows(first_row, count, rows);
  }
  void read(const BlockRange& range, VisibilityBlock<float>& block) override { source_.read(range, block); }
  void read(const BlockRange& range, VisibilityBlock<double>& block) override { source_.read(range, block); }

 private:
  VisibilitySource& source_;
};

/// Calls `visit(place in the arrays, place in the block, count)` for the values of each of the range's rows.
template <class Visit>
void each_row(const VisibilityHeader& header, const BlockRange& range, Visit visit) {
  const std::int64_t channels = std::ssize(header.frequency_hz), correlations = std::ssize(header.correlations);
  if (std::min({range.first_row, range.rows, range.first_channel, range.channels}) < 0 ||
      range.rows > header.rows - range.first_row || range.channels > channels - range.first_channel) {
    throw ShapeError(message("a block reaches outside the arrays' ", header.rows, " rows and ", channels, " channels"));
  }
  const std::int64_t count = range.channels * correlations;
  for (std::int64_t row = 0; row < range.rows; ++row) {
    visit(((range.first_row + row) * channels + range.first_channel) * correlations, row * count, count);
  }
}

template <class From, class To>
void copy_out(const VisibilityHeader& header, const BlockRange& range, const From* from, std::vector<To>& to) {
  to.resize(from != nullptr ? range.rows * range.channels * header.correlations.size() : 0);
  if (to.empty()) return;
  each_row(header, range, [&](std::int64_t at, std::int64_t in_block, std::int64_t count) {
    std::transform(from + at, from + at + count, &to[in_block], [](From value) { return To(value); });
  });
}

}  // namespace

ArrayVisibilities::ArrayVisibilities(VisibilityArrays arrays, ColumnMode mode)
    : arrays_(std::move(arrays)), mode_(mode) {
  arrays_.header.precision = arrays_.vis.index() == 0 ? FloatWidth::single_precision : FloatWidth::double_precision;
  set_.parts.push_back(std::make_unique<BorrowedSource>(*this));
  require(mode == ColumnMode::write || header().unit == "Jy", "the visibilities are in '", header().unit,
          "', and the model in Jy");
  require(header().rows >= 0, "the header has ", header().rows, " rows; expected 0 or more");
  if (header().rows == 0) return;
  const void* const vis = std::visit([](const void* first) { return first; }, arrays_.vis);
  using Named = std::pair<const void*, const char*>;
  for (const auto& [first, name] :
       {Named{arrays_.uvw_m, "uvw_m"}, Named{arrays_.time, "time"}, Named{arrays_.integration_s, "integration_s"},
        Named{arrays_.antenna1, "antenna1"}, Named{arrays_.antenna2, "antenna2"}, Named{vis, "vis"}}) {
    require(first != nullptr, "the array ", name, " is null; expected one with ", header().rows, " rows");
  }
}

std::size_t ArrayVisibilities::values() const {
  return header().rows * header().frequency_hz.size() * header().correlations.size();
}

void ArrayVisibilities::allocate_rows() {
  const std::int64_t rows = header().rows;
  row_numbers_.assign(6 * rows, 0);
  antennas_.assign(2 * rows, 0);
  arrays_.uvw_m = row_numbers_.data();
  arrays_.time = arrays_.uvw_m + 3 * rows;
  arrays_.integration_s = arrays_.time + 2 * rows;
  arrays_.antenna1 = antennas_.data();
  arrays_.antenna2 = arrays_.antenna1 + rows;
}

void ArrayVisibilities::allocate_flags() {
  flagged_.assign(values(), 0);
  arrays_.flagged = flagged_.data();
}

void ArrayVisibilities::read_rows(std::int64_t first_row, std::int64_t count, std::vector<VisibilityRow>& rows) {
  each_row(header(), {first_row, count, 0, 0}, [](auto...) {});
  const std::int64_t antennas = std::ssize(header().telescope.antennas);
  rows.resize(count);
  for (std::int64_t k = first_row; k < first_row + count; ++k) {
    VisibilityRow& row = rows[k - first_row];
    row = {arrays_.antenna1[k],
           arrays_.antenna2[k],
           {arrays_.time[2 * k], arrays_.time[2 * k + 1]},
           arrays_.integration_s[k],
           {arrays_.uvw_m[3 * k], arrays_.uvw_m[3 * k + 1], arrays_.uvw_m[3 * k + 2]},
           centres_.empty() ? ApparentCentre{} : centres_[k]};
    // Without beams or turning feeds the antennas need not be listed.
    const auto [lower, higher] = std::minmax(row.antenna1, row.antenna2);
    require(lower >= 0 && (antennas == 0 || higher < antennas), "row ", k, " joins antennas ", row.antenna1, " and ",
            row.antenna2, ", but the header has ", antennas);
    require(std::isfinite(row.time.day + row.time.fraction + row.integration_s), "row ", k,
            " has a time or an integration that is not finite");
    const double days = row.time.day + row.time.fraction;
    require(days < first_modified_date || days > last_modified_date, "row ", k, " has the time ", days,
            ", which looks like an MJD; expected a Julian date, which is 2400000.5 more");
  }
}

template <class Real>
void ArrayVisibilities::read_block(const BlockRange& range, VisibilityBlock<Real>& block) {
  each_row(header(), range, [](auto...) {});
  block.range = range;
  read_rows(range.first_row, range.rows, block.rows);
  std::visit([&](const auto* vis) { copy_out(header(), range, vis, block.vis); }, arrays_.vis);
  copy_out(header(), range, arrays_.weight, block.weight);
  copy_out(header(), range, arrays_.flagged, block.flagged);
}

void ArrayVisibilities::read(const BlockRange& range, VisibilityBlock<float>& block) { read_block(range, block); }
void ArrayVisibilities::read(const BlockRange& range, VisibilityBlock<double>& block) { read_block(range, block); }

void ArrayVisibilities::begin(const VisibilityHeader& header) {
  const auto shape_of = [](const VisibilityHeader& of) {
    return message("(", of.rows, ", ", of.frequency_hz.size(), ", ", of.correlations.size(), ")");
  };
  if (shape_of(header) != shape_of(arrays_.header)) {
    throw ShapeError("the arrays' header gives them the shape " + shape_of(arrays_.header) + "; expected " +
                     shape_of(header) + ", as simulation_header gives");
  }
  require(!header.has_flags || arrays_.flagged != nullptr, "some samples will be flagged; expected an array for flags");
  require(!NoiseWeights(header).varies() || arrays_.weight != nullptr,
          "the noise differs between samples; expected an array for weights");
  const FloatWidth precision = arrays_.header.precision;
  arrays_.header = header;
  arrays_.header.precision = precision;
  centres_.assign(header.rows, {});
}

template <class Real>
void ArrayVisibilities::write_values(const VisibilityBlock<Real>& block, ColumnMode mode) {
  if (block.vis.empty()) return;
  const double sign = mode == ColumnMode::subtract ? -1 : 1;
  const auto write_into = [&]<class Stored>(Stored* vis) {
    each_row(header(), block.range, [&](std::int64_t at, std::int64_t in_block, std::int64_t count) {
      for (std::int64_t k = 0; k < count; ++k) {
        const std::complex<double> value = block.vis[in_block + k];
        vis[at + k] = Stored(mode == ColumnMode::write ? value : std::complex<double>(vis[at + k]) + sign * value);
      }
    });
  };
  std::visit(write_into, arrays_.vis);
}

template <class Real>
void ArrayVisibilities::write_block(const VisibilityBlock<Real>& block) {
  const NoiseWeights noise(header());
  const std::int64_t correlations = std::ssize(header().correlations);
  std::int64_t row = block.range.first_row;
  each_row(header(), block.range, [&](std::int64_t at, std::int64_t in_block, std::int64_t count) {
    const VisibilityRow& from = block.rows.at(row - block.range.first_row);
    std::ranges::copy(from.uvw_m, arrays_.uvw_m + 3 * row);
    std::ranges::copy(std::array{from.time.day, from.time.fraction}, arrays_.time + 2 * row);
    arrays_.integration_s[row] = from.integration_s;
    arrays_.antenna1[row] = from.antenna1;
    arrays_.antenna2[row] = from.antenna2;
    centres_.at(row++) = from.centre;
    for (std::int64_t k = 0; k < count && arrays_.weight != nullptr; ++k) {
      arrays_.weight[at + k] = block.weight.empty()
                                   ? static_cast<float>(noise.at(from, block.range.first_channel + k / correlations))
                                   : block.weight[in_block + k];
    }
    for (std::int64_t k = 0; k < count && arrays_.flagged != nullptr; ++k) {
      arrays_.flagged[at + k] = block.flagged.empty() ? 0 : block.flagged[in_block + k];
    }
  });
  write_values(block, ColumnMode::write);
}

void ArrayVisibilities::write(const VisibilityBlock<float>& block) { write_block(block); }
void ArrayVisibilities::write(const VisibilityBlock<double>& block) { write_block(block); }

void ArrayVisibilities::begin() {
  arrays_.header.polarisation_frame = frame_to_match().value_or(model_frame_);
  arrays_.header.unit = "Jy";
}

void ArrayVisibilities::write(std::size_t /*part*/, const VisibilityBlock<float>& block) { write_values(block, mode_); }
void ArrayVisibilities::write(std::size_t /*part*/, const VisibilityBlock<double>& block) {
  write_values(block, mode_);
}

std::optional<PolarisationFrame> ArrayVisibilities::frame_to_match() const {
  return mode_ == ColumnMode::write ? std::nullopt : std::optional(header().polarisation_frame);
}

}  // namespace detail

template <class Real>
MemoryVisibilities<Real>::MemoryVisibilities(VisibilitySource& source) : MemoryVisibilities() {
  detail::require_sure_frame(source);
  begin(source.header());
  const std::int64_t channels = std::ssize(header().frequency_hz);
  const std::int64_t rows_at_once = (1 << 18) / std::max<std::int64_t>(channels, 1) + 1;
  VisibilityBlock<Real> block;
  for (std::int64_t row = 0; row < header().rows; row += rows_at_once) {
    source.read({row, std::min(rows_at_once, header().rows - row), 0, channels}, block);
    write(block);
  }
}

template <class Real>
void MemoryVisibilities<Real>::begin(const VisibilityHeader& header) {
  arrays().header = header;
  arrays().header.precision = std::is_same_v<Real, float> ? FloatWidth::single_precision : FloatWidth::double_precision;
  allocate_rows();
  allocate_flags();
  vis_.assign(values(), 0);
  weight_.assign(values(), 0);
  arrays().vis = vis_.data();
  arrays().weight = weight_.data();
  ArrayVisibilities::begin(header);
}

template class MemoryVisibilities<float>;
template class MemoryVisibilities<double>;

}  // namespace fringekit
