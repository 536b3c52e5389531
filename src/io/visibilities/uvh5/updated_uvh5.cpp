// Opens a UVH5 file under its lock, and updates one of its columns. The journal is a dataset without a name, so that it
// goes wherever the file does. The mark of an unfinished run ends with its place.

#include <fmt/format.h>

#include <array>
#include <cstdlib>
#include <map>

#include "fringekit/core/error.hpp"
#include "io/files/crash_report.hpp"
#include "io/hdf5/update.hpp"
#include "io/text/fields.hpp"
#include "io/visibilities/column/file_update.hpp"
#include "io/visibilities/fingerprint.hpp"
#include "io/visibilities/uvh5/uvh5_reader.hpp"

namespace fringekit::detail {
namespace {

using hdf5::Dataset;
using hdf5::Element;
using hdf5::File;
using hdf5::Waiting;

constexpr const char* history_attribute = "fringekit_history";
constexpr const char* provenance_attribute = "fringekit_provenance";
constexpr const char* frame_attribute = "polframe";

/// Comes before a journal. It tells whether the place in a mark still holds one, as it does not in a repacked file.
struct JournalLabel {
  std::array<char, 16> title{"fringekit place"};
  hdf5::Unnamed dataset;
  std::uint64_t bytes = 0;  ///< Of the journal.
};

class LockedUvh5 final : public Uvh5File {
 public:
  LockedUvh5(const std::filesystem::path& path, std::unique_ptr<Descriptor> lock)
      : Uvh5File(path, File::open(path)), lock_(std::move(lock)) {}

 private:
  std::unique_ptr<Descriptor> lock_;
};

class UpdatedUvh5 final : public Uvh5File, public FileUpdate {
 public:
  UpdatedUvh5(const std::filesystem::path& path, std::unique_ptr<hdf5::Update> update)
      : Uvh5File(path, update->open()), update_(std::move(update)) {}

  FloatWidth set_target(const std::string& column, const std::string& source) override {
    target_ = column;
    const CrashReport report(name);
    const bool exists = file_.has(dataset_of(column));
    if (exists) require_updatable();
    const Dataset& like = dataset(exists ? column : source.empty() ? "DATA" : source);
    // Single precision does not hold every integer of 32 bits.
    const bool holds_integers = !source.empty() && like.has_integer_parts();
    is_double_ = like.complex_part_bytes() > (holds_integers ? sizeof(std::int16_t) : sizeof(float));
    return is_double_ ? FloatWidth::double_precision : FloatWidth::single_precision;
  }

  ColumnNotes notes(const std::string& column) const override {
    const Dataset marked = file_.dataset(dataset_of(column));
    return {marked.note(mark_attribute), marked.text_attribute(history_attribute),
            marked.text_attribute(provenance_attribute), marked.text_attribute(frame_attribute),
            marked.text_attribute(fingerprint_attribute)};
  }

  Filling filling(const std::string& column, std::size_t /*part*/) const override {
    const auto [known, is_new] = stored_fractions_.try_emplace(column);
    if (is_new) known->second = file_.dataset(dataset_of(column)).stored_fraction();
    return known->second == 1 ? Filling::all : known->second == 0 ? Filling::none : Filling::some;
  }

  void read_stored(const std::string& column, const Patch& patch, char* bytes) override {
    if (is_double_) return dataset(column).read(slab_of(patch), reinterpret_cast<std::complex<double>*>(bytes));
    dataset(column).read(slab_of(patch), reinterpret_cast<std::complex<float>*>(bytes));
  }

  std::optional<JournalPlace> journal() const override {
    const std::optional<JournalLabel> label = journal_label();
    if (!label) return std::nullopt;
    return JournalPlace{name, label->dataset.values_at + sizeof(JournalLabel), label->bytes};
  }

  void prepare(const ColumnNotes& notes, const std::string& journal_start, std::uint64_t journal_bytes) override {
    const bool added = !has(target_);
    const ColumnNotes old = added ? ColumnNotes{} : this->notes(target_);
    const std::optional<JournalLabel> old_journal = journal_label();
    const double column_bytes = added ? column_samples() * (is_double_ ? 16 : 8) : 0;
    const auto make_room = [&](File& next) {
      const std::string fault = reserve_room(name, column_bytes + static_cast<double>(journal_bytes));
      if (!fault.empty()) next.refuse(fmt::format("the column {} {}", target_, fault));
      if (old_journal) next.remove(old_journal->dataset);
      if (!added) return;
      // The room that was reserved reads as zeros.
      next.add(dataset_of(target_), is_double_ ? Element::complex128 : Element::complex64, samples_, {{}, {}, true});
    };
    // The journal comes last in the file, which can then be shortened again.
    const auto add_journal = [&](File& next) {
      JournalLabel label;
      label.dataset = next.add_unnamed(static_cast<std::int64_t>(sizeof label + journal_bytes));
      label.bytes = journal_bytes;
      next.write(label.dataset, std::string(reinterpret_cast<const char*>(&label), sizeof label) + journal_start);
      target_in(next).set_note(mark_attribute, fmt::format("{} @{:x}", notes.mark, label.dataset.values_at));
    };
    const auto make_mark = [&](File& next) { target_in(next).set_note(mark_attribute, old.mark); };
    change({{make_room},
            {make_mark},
            setting(history_attribute, old.history, notes.history),
            setting(provenance_attribute, old.provenance, notes.provenance),
            setting(frame_attribute, old.frame, notes.frame),
            setting(fingerprint_attribute, old.fingerprint, notes.fingerprint),
            restating("Header/extra_keywords/polframe", notes.frame),
            restating("Header/vis_units", notes.is_all_model && lower_case(header_.unit) == "uncalib" ? "Jy" : ""),
            {add_journal}},
           Waiting::for_whole_file);
    if (added) columns.push_back(target_);
  }

  void open_target() override { select(target_); }

  void write_stored(const Patch& patch, const char* bytes) override {
    if (is_double_) return vis_.write(slab_of(patch), reinterpret_cast<const std::complex<double>*>(bytes));
    vis_.write(slab_of(patch), reinterpret_cast<const std::complex<float>*>(bytes));
  }

  void flush() override { file_.flush(); }

  void start_sync() override {
    file_.flush();
    update_->file().start_sync();
  }

  void sync() override {
    file_.flush();
    update_->sync();
  }

  void finish(const std::string& mark, const std::string& history) override {
    const std::optional<JournalLabel> journal = journal_label();
    const auto end_run = [&](File& next) {
      target_in(next).set_note(mark_attribute, mark);
      if (journal) next.remove(journal->dataset);
    };
    try {
      const ColumnNotes old = notes(target_);
      const std::string print =
          final_fingerprint(old.frame, old.fingerprint, [&] { return fingerprint(dataset(target_)); });
      // The fingerprint comes first, so that a finished column never has that of its old values.
      change(
          {setting(fingerprint_attribute, old.fingerprint, print), {end_run}, setting(history_attribute, "", history)},
          Waiting::for_own_writes);
    } catch (const InputError& error) {
      // A refusal would say that nothing was changed.
      throw Error(error.what());
    }
    select(target_);
  }

  void let_readers_in() override { update_->let_readers_in(); }

 private:
  Dataset target_in(const File& file) const { return file.dataset(dataset_of(target_)); }

  const Dataset& dataset(const std::string& column) {
    const auto found = datasets_.find(column);
    return found != datasets_.end() ? found->second : datasets_[column] = open(dataset_of(column), samples_);
  }

  void require_updatable() {
    const auto refuse = [&](const std::string& fault) {
      file_.refuse(fmt::format("the column {} {}", target_, fault));
    };
    if (!has(target_)) refuse("does not hold visibilities");
    const Dataset& target = dataset(target_);
    if (target.file_name() != file_.name()) refuse("is a link to another file; predict into that one");
    for (const std::string& other : columns) {
      const Dataset candidate = file_.dataset(dataset_of(other));
      if (other == target_ || candidate.file_name() != file_.name() || candidate.address() != target.address())
        continue;
      refuse(fmt::format("is another name for the values of {}; choose a new --column", other));
    }
    if (target.stored_fraction() < 1)
      refuse("is not wholly stored, so that some rows hold no values; choose a new --column");
    if (target.is_updatable()) return;
    refuse(
        fmt::format("is compressed, of integers or stored elsewhere, and cannot be changed in place; choose a new "
                    "--column, with --from {} to start from these values",
                    target_));
  }

  std::optional<JournalLabel> journal_label() const {
    const std::string text = has(target_) ? mark(target_) : "";
    const std::size_t sign = text.find('@');
    if (sign == std::string::npos) return std::nullopt;
    const std::uint64_t at = std::strtoull(&text[sign + 1], nullptr, 16), size = update_->file().size();
    if (at > size || size - at < sizeof(JournalLabel)) return std::nullopt;
    JournalLabel label;
    update_->file().read(at, sizeof label, reinterpret_cast<char*>(&label));
    if (label.title != JournalLabel{}.title || label.dataset.values_at != at || label.bytes > size - at)
      return std::nullopt;
    return label;
  }

  hdf5::Update::Step setting(const char* attribute, const std::string& old, const std::string& text) const {
    if (text == old) return {};
    return {[this, attribute, text](File& next) { target_in(next).set_text_attribute(attribute, text); },
            [this, attribute](File& next) { target_in(next).detach_text_attribute(attribute); }};
  }

  /// Keeps an item of the header true of DATA, because pyuvdata copies the header but not a dataset's attributes.
  hdf5::Update::Step restating(const char* item, const std::string& text) const {
    if (target_ != "DATA" || text.empty() || !file_.has(item) || file_.dataset(item).text() == text) return {};
    return {[item, text](File& next) { next.dataset(item).replace_text(text); }};
  }

  void change(const std::vector<hdf5::Update::Step>& steps, Waiting waiting) {
    const CrashReport report(name, CrashReport::Doing::writing);
    update_->change(steps, waiting);
    datasets_.clear();
    file_ = update_->open();
  }

  std::unique_ptr<hdf5::Update> update_;
  std::string target_;
  bool is_double_ = false;
  std::map<std::string, Dataset> datasets_;
  mutable std::map<std::string, double> stored_fractions_;  // At the start.
};

}  // namespace

std::shared_ptr<VisibilityFile> open_uvh5_file(const std::filesystem::path& path, FileAccess access) {
  if (access == FileAccess::read) return std::make_shared<LockedUvh5>(path, hdf5::lock_for_reading(path));
  return std::make_shared<UpdatedUvh5>(path, std::make_unique<hdf5::Update>(path));
}

}  // namespace fringekit::detail
