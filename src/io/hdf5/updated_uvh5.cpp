// Updates one column of a UVH5 file.

#include <fmt/format.h>

#include "fringekit/core/error.hpp"
#include "io/hdf5/update.hpp"
#include "io/hdf5/uvh5_reader.hpp"

namespace fringekit::detail {
namespace {

using hdf5::Dataset;
using hdf5::Element;
using hdf5::File;

constexpr const char* provenance_attribute = "fringekit_provenance";

class UpdatedUvh5 final : public Uvh5File, public FileUpdate {
 public:
  UpdatedUvh5(const std::filesystem::path& path, std::unique_ptr<hdf5::Update> update)
      : Uvh5File(path, update->open()), update_(std::move(update)) {}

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

  template <class Real>
  void write_samples(const Patch& patch, const std::complex<Real>* vis) {
    const std::int64_t row_size = patch.channels * samples_.back();
    const std::int64_t most = std::max<std::int64_t>((1 << 17) / row_size, 1);
    std::vector<std::complex<Real>> stored;
    for (std::int64_t done = 0; done < patch.rows.count; done += most) {
      Patch piece = patch;
      piece.rows = {patch.rows[done], std::min(most, patch.rows.count - done)};
      stored.assign(vis + done * row_size, vis + (done + piece.rows.count) * row_size);
      parts[patch.part].encoding.encode(stored.data(), piece.rows.count, piece.first_channel, piece.channels);
      vis_.write(slab_of(piece), stored.data());
    }
  }

  std::unique_ptr<hdf5::Update> update_;
  std::string updated_;  // The name of the dataset.
};

}  // namespace

std::shared_ptr<VisibilityFile> open_uvh5_file(const std::filesystem::path& path, FileAccess access) {
  if (access == FileAccess::read) return std::make_shared<Uvh5File>(path, File::open(path));
  return std::make_shared<UpdatedUvh5>(path, std::make_unique<hdf5::Update>(path));
}

}  // namespace fringekit::detail
