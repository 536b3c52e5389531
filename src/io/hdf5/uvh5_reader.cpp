// Reads the rows of a UVH5 file, and updates one of its columns in place. DATA is `visdata`, and any other column is a
// dataset of that name beside it.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fringekit/core/error.hpp"
#include "io/hdf5/update.hpp"
#include "io/hdf5/uvh5_header.hpp"

namespace fringekit::detail {
namespace {

using hdf5::Dataset;
using hdf5::Element;
using hdf5::File;
using hdf5::Shape;
using hdf5::Slab;

constexpr const char* mark_attribute = "fringekit_prediction";
constexpr const char* provenance_attribute = "fringekit_provenance";

std::string dataset_of(const std::string& column) { return "Data/" + (column == "DATA" ? "visdata" : column); }

class Uvh5File final : public VisibilityFile {
 public:
  Uvh5File(const std::filesystem::path& path, FileAccess access)
      : update_(access == FileAccess::update ? std::make_unique<hdf5::Update>(path) : nullptr),
        file_(update_ ? update_->open() : File::open(path)),
        header_(read_uvh5_header(file_)) {
    name = path.string();
    for (Uvh5Part& part : header_.parts) parts.push_back(std::move(static_cast<Part&>(part)));
    // Old files have an axis for their one spectral window.
    samples_ = header_.samples;
    if (file_.dataset("Data/visdata").shape().size() == 4) samples_.insert(samples_.begin() + 1, 1);
    select("DATA");
    columns = {"DATA"};
    for (const std::string& member : file_.members("Data")) {
      if (member != "visdata" && file_.dataset("Data/" + member).complex_part_bytes()) columns.push_back(member);
    }
    flags_ = open("Data/flags", samples_);
    weights_ = open("Data/nsamples", samples_);
    nothing_flagged = flags_.constant() == 0.0;
    unit_weights = weights_.constant() == 1.0;

    const std::int64_t rows = samples_[0];
    antenna1_ = open("Header/ant_1_array", {rows});
    antenna2_ = open("Header/ant_2_array", {rows});
    time_ = open("Header/time_array", {rows});
    integration_ = open("Header/integration_time", {rows});
    uvw_ = open("Header/uvw_array", {rows, 3});
    lst_ = open_if_present("Header/lst_array");
    apparent_ra_ = open_if_present("Header/phase_center_app_ra");
    apparent_dec_ = open_if_present("Header/phase_center_app_dec");
    frame_angle_ = open_if_present("Header/phase_center_frame_pa");
  }

  void select(const std::string& column) override {
    vis_ = open(dataset_of(column), samples_);
    const auto part_bytes = vis_.complex_part_bytes();
    if (!part_bytes) vis_.refuse("is not complex; expected pairs named r and i");
    for (Part& part : parts) {
      part.header.precision = *part_bytes > sizeof(float) ? FloatWidth::double_precision : FloatWidth::single_precision;
    }
  }

  std::string mark(const std::string& column) const override {
    return file_.dataset(dataset_of(column)).note(mark_attribute);
  }

  void read_rows(std::size_t part, const RowRun& run, VisibilityRow* rows) override {
    fill_rows(parts[part].header, run.first, run.count, rows);
  }

  void read(const Patch& patch, std::complex<float>* vis) override { read_samples(patch, vis); }
  void read(const Patch& patch, std::complex<double>* vis) override { read_samples(patch, vis); }
  void read_weights(const Patch& patch, float* weights) override { weights_.read(slab_of(patch), weights); }
  void read_flags(const Patch& patch, std::uint8_t* flags) override { flags_.read(slab_of(patch), flags); }

  void require_updatable(const std::string& column) override {
    if (!file_.has(dataset_of(column))) return;
    if (!has(column)) file_.refuse(fmt::format("the column {} does not hold visibilities", column));
    if (!open(dataset_of(column), samples_).is_updatable()) {
      file_.refuse(
          fmt::format("the column {} is compressed, incomplete or of integers, and cannot be updated in place; "
                      "choose a new --column",
                      column));
    }
  }

  void prepare(const std::string& column, const std::string& mark, const std::string& provenance) override {
    const bool added = !has(column);
    updated_ = dataset_of(column);
    update_->change([&](File& next) {
      Dataset marked = added ? add_column(next, column) : next.dataset(updated_);
      marked.set_note(mark_attribute, mark);
      marked.set_text_attribute(provenance_attribute, provenance);
    });
    file_ = update_->open();
    if (!file_.has(updated_) || this->mark(column) != mark) {
      file_.refuse(fmt::format("the column {} is a link to another file; predict into that one", column));
    }
    if (added) columns.push_back(column);
    select(column);
  }

  void write(const Patch& patch, const std::complex<float>* vis) override { write_samples(patch, vis); }
  void write(const Patch& patch, const std::complex<double>* vis) override { write_samples(patch, vis); }
  void flush() override { file_.flush(); }

  void set_mark(const std::string& mark) override {
    update_->change([&](File& next) { next.dataset(updated_).set_note(mark_attribute, mark); });
  }

 private:
  Dataset add_column(File& next, const std::string& column) const {
    const bool wide = parts[0].header.precision == FloatWidth::double_precision;
    const std::string fault = reserve_room(name, column_samples() * (wide ? 16 : 8));
    if (!fault.empty()) next.refuse(fmt::format("the column {} {}", column, fault));
    return next.add(dataset_of(column), wide ? Element::complex128 : Element::complex64, samples_, {{}, {}, true});
  }

  Dataset open(const std::string& path, const Shape& shape) const {
    Dataset dataset = file_.dataset(path);
    dataset.require_shape(shape);
    return dataset;
  }

  std::optional<Dataset> open_if_present(const std::string& path) const {
    return file_.has(path) ? std::optional(open(path, {samples_[0]})) : std::nullopt;
  }

  Slab slab_of(const Patch& patch) const {
    const std::int64_t first_channel = header_.parts[patch.part].first_channel + patch.first_channel;
    if (samples_.size() == 4) {
      return {{patch.rows.first, 0, first_channel, 0}, {patch.rows.count, 1, patch.channels, samples_.back()}};
    }
    return {{patch.rows.first, first_channel, 0}, {patch.rows.count, patch.channels, samples_.back()}};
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

  void fill_rows(const VisibilityHeader& header, std::int64_t first, std::int64_t count, VisibilityRow* rows) const {
    const Direction catalogue = header.phase_centre.value_or(Direction{});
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
      if (std::abs(time[k] - 2.4e6) > 1e6) {
        time_.refuse(fmt::format("holds {} in row {}; expected a Julian date", time[k], first + k));
      }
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
  void read_samples(const Patch& patch, std::complex<Real>* vis) const {
    vis_.read(slab_of(patch), vis);
    const auto scale = static_cast<Real>(header_.scale);
    std::for_each_n(vis, patch.rows.count * patch.channels * samples_.back(),
                    [scale](std::complex<Real>& value) { value = scale * std::conj(value); });
  }

  template <class Real>
  void write_samples(const Patch& patch, const std::complex<Real>* vis) {
    const std::int64_t row_size = patch.channels * samples_.back();
    const std::int64_t most = std::max<std::int64_t>((1 << 17) / row_size, 1);
    const auto scale = static_cast<Real>(1 / header_.scale);
    std::vector<std::complex<Real>> stored;
    for (std::int64_t done = 0; done < patch.rows.count; done += most) {
      Patch piece = patch;
      piece.rows = {patch.rows[done], std::min(most, patch.rows.count - done)};
      stored.resize(piece.rows.count * row_size);
      for (std::size_t k = 0; k < stored.size(); ++k) stored[k] = scale * std::conj(vis[done * row_size + k]);
      vis_.write(slab_of(piece), stored.data());
    }
  }

  std::unique_ptr<hdf5::Update> update_;
  std::string updated_;  // The name of the dataset.
  File file_;
  Uvh5Header header_;
  Shape samples_;
  Dataset vis_, flags_, weights_, antenna1_, antenna2_, time_, integration_, uvw_;
  std::optional<Dataset> lst_, apparent_ra_, apparent_dec_, frame_angle_;
};

}  // namespace

std::shared_ptr<VisibilityFile> open_uvh5_file(const std::filesystem::path& path, FileAccess access) {
  return std::make_shared<Uvh5File>(path, access);
}

}  // namespace fringekit::detail
