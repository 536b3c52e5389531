// Carries out the plan for a column, so that a run that is stopped at any moment can be finished.

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <utility>
#include <vector>

#include "fringekit/core/error.hpp"
#include "fringekit/io/column.hpp"
#include "io/visibilities/column/plan.hpp"
#include "io/visibilities/column/stopped_run.hpp"
#include "io/visibilities/fingerprint.hpp"
#include "io/visibilities/headers.hpp"
#include "model/parallel.hpp"
#include "model/recorded_frame.hpp"
#include "model/stored_column.hpp"

namespace fringekit {
namespace detail {
namespace {

using Clock = std::chrono::steady_clock;

/// Rows are changed in pieces of about this size, which bounds the journal.
constexpr std::int64_t piece_bytes = 16 << 20;

/// A run that replaces values can write them again, so it seldom waits for the disk. A power cut costs this much work.
constexpr std::chrono::seconds sync_interval{30};

class JournalledColumn final : public ModelColumn, public RecordedFrame, public StoredColumn {
 public:
  JournalledColumn(const std::filesystem::path& path, const ColumnUpdate& update)
      : file_(open_visibility_file(path, FileAccess::update, reading_for(update))),
        update_(dynamic_cast<FileUpdate&>(*file_)),
        plan_(plan_update(file_, update)),
        stored_(*file_, plan_.precision),
        sign_(update.mode == ColumnMode::subtract ? -1 : 1),
        provenance_(update.provenance),
        stated_frame_(update.reading.polarisation_frame),
        model_frame_(stated_frame_) {
    if (has_work() && !run().first_release) look_at_old_values();
    VisibilitySet all = run().first_release ? make_stored_set(file_) : make_set(file_, "");
    set_ = {{}, plan_.column, all.columns};
    for (const std::size_t part : run().parts) {
      set_.parts.push_back(std::move(all.parts[part]));
      rows_before_.push_back(rows_before_.back() + stored_.rows(part));
    }
    if (has_work()) return;
    progress().part = std::ssize(run().parts) - 1;
    progress().rows = stored_.rows(run().parts.back());
  }

  const VisibilitySet& visibilities() const override { return set_; }

  std::int64_t rows_done() const override { return rows_before_[plan_.progress.part] + plan_.progress.rows; }

  std::optional<PolarisationFrame> frame_to_match() const override {
    return stated_frame_ != PolarisationFrame::unknown ? stated_frame_ : old_frame_;
  }

  void set_frame(PolarisationFrame frame) override { model_frame_ = frame; }

  void require_sure_frame() const override {
    if (!doubted_column_.empty()) throw InputError(doubted_frame_text(*file_, doubted_column_));
  }

  bool stores_y_as_x(std::size_t part, PolarisationFrame frame) const override {
    const VisibilityFile::Part& stored = file_->parts[run().parts[part]];
    return stored.header.feeds_renamed && (frame != PolarisationFrame::sky || stored.feeds.x_east_on_sky);
  }

  std::vector<std::uint8_t> read_flags(std::size_t part, std::int64_t first_row, std::int64_t rows) const override {
    return stored_.read_flags(run().parts[part], first_row, rows);
  }

  void begin() override {
    if (!has_work()) return file_->select(plan_.column);
    if (plan_.work == ColumnWork::start) {
      update_.prepare(new_notes(), Journal::start(run(), progress()), Journal::bytes_for(run(), most_pending_bytes()));
    }
    file_->expect_model(model_frame_);
    update_.open_target();
    update_.remove_virtual_models(plan_.fields_with_virtual_model);
    remove_first_journal();
    if (const auto place = update_.journal()) journal_.emplace(*place, run());
    if (!journal_ || !journal_->go_on_from(progress())) throw Error(about("has lost its journal"));
    // Otherwise the first piece waits for the disk, so that a resumed run can tell a power cut from a rewritten column.
    if (plan_.risks_nothing) next_sync_ = Clock::now() + sync_interval;
    if (progress().pending.empty()) return;
    const std::size_t part = run().parts[progress().part];
    stored_.write(part, progress().rows - std::ssize(progress().pending) / stored_.row_bytes(part), progress().pending);
    update_.sync();
  }

  void write(std::size_t part, const VisibilityBlock<float>& block) override { write_block(part, block); }
  void write(std::size_t part, const VisibilityBlock<double>& block) override { write_block(part, block); }

  void finish() override {
    if (has_work()) {
      if (!journal_ || rows_done() != rows_before_.back()) {
        throw Error(about("was finished before all its rows were written"));
      }
      if (run().action == Action::derive) copy_to_blank_parts();
      if (!plan_.risks_nothing) update_.sync();
      for (std::size_t k = 0; k < run().parts.size(); ++k) {
        plan_.history.parts[run().parts[k]].append(
            {run().action, run().id, progress().before[k], progress().after[k], run().model});
      }
      plan_.history.unfinished.reset();
      journal_.reset();
    }
    if (plan_.work != ColumnWork::none) update_.finish("finished " + run().name(), history_text());
    plan_.work = ColumnWork::none;
    std::error_code already_gone;
    if (!plan_.history.unfinished) std::filesystem::remove(journal_path(file_->name, plan_.column), already_gone);
    update_.let_readers_in();
  }

 private:
  const Run& run() const { return plan_.run; }
  Progress& progress() { return plan_.progress; }
  bool has_work() const { return plan_.work == ColumnWork::start || plan_.work == ColumnWork::resume; }
  std::string history_text() const { return plan_.history.text(file_->parts.size()); }
  std::string about(const std::string& fault) const {
    return fmt::format("{}: the column {} {}", file_->name, plan_.column, fault);
  }

  const VisibilityHeader& header_in(const std::string& column) {
    file_->select(column);
    // A run that is resumed has passed this check, and has changed the values itself.
    if (plan_.work == ColumnWork::start && file_->frame_is_in_doubt()) doubted_column_ = column;
    return file_->parts[run().parts.front()].header;
  }

  /// Finds the frame of the values that will share the column with the model, and refuses those that are not in Jy.
  void look_at_old_values() {
    const auto is_blank = [&](std::size_t part) { return plan_.history.parts[part].ends_with(Action::blank); };
    if (plan_.keeps_values) old_frame_ = header_in(plan_.column).polarisation_frame;
    if (plan_.source.empty() || (is_in_place(run().action) && std::ranges::all_of(run().parts, is_blank))) return;
    joins_values_ = true;
    const VisibilityHeader& header = header_in(plan_.source);
    if (header.unit != "Jy") {
      throw InputError(
          fmt::format("{}: the column {} is in '{}', and the model in Jy; if it is in Jy too, give --assume-jy",
                      file_->name, plan_.source, header.unit));
    }
    const auto meant = [](PolarisationFrame frame) {
      return frame == PolarisationFrame::unknown ? PolarisationFrame::sky : frame;
    };
    if (old_frame_ && stated_frame_ == PolarisationFrame::unknown &&
        meant(*old_frame_) != meant(header.polarisation_frame)) {
      throw InputError(
          about(fmt::format("is in another polarisation frame than {}; replace all of it, with --field all "
                            "and no --window, or choose another --column",
                            plan_.source)));
    }
    old_frame_ = header.polarisation_frame;
  }

  ColumnNotes new_notes() const {
    ColumnNotes notes = file_->has(plan_.column) ? update_.notes(plan_.column) : ColumnNotes{};
    notes.mark = run().unfinished_mark();
    notes.history = history_text();
    if (run().first_release) return notes;
    const ColumnNotes old = joins_values_ ? update_.notes(plan_.source) : notes;
    notes.provenance = provenance_;
    notes.is_all_model = plan_.source.empty() && !plan_.keeps_values;
    if (notes.fingerprint == lost_fingerprint) notes.fingerprint.clear();
    if (!doubted_column_.empty()) notes.fingerprint = lost_fingerprint;
    notes.frame = frame_name(frame_to_match().value_or(model_frame_));
    // A model of the first release is known, and read in that release's conventions, by its provenance alone.
    if ((joins_values_ || plan_.keeps_values) && old.frame.empty() &&
        old.provenance.find(": predict --mode write") != std::string::npos) {
      notes.provenance += "Before that:\n" + old.provenance;
      notes.frame.clear();
    }
    return notes;
  }

  std::int64_t most_pending_bytes() const {
    std::int64_t bytes = std::ssize(plan_.progress.pending);
    if (!is_in_place(run().action)) return bytes;
    for (const std::size_t part : run().parts) {
      const std::int64_t row = stored_.row_bytes(part);
      bytes = std::max({bytes, row, std::min(row * stored_.rows(part), piece_bytes)});
    }
    return bytes;
  }

  /// The first release kept a UVH5 file's journal beside it, and wrote each under another name first.
  void remove_first_journal() const {
    const std::string journal = journal_path(file_->name, plan_.column);
    std::error_code none;
    if (!is_measurement_set(file_->name)) std::filesystem::remove(journal, none);
    std::filesystem::remove(journal + ".next", none);
  }

  void copy_to_blank_parts() {
    for (auto& [part, history] : plan_.history.parts) {
      if (!history.ends_with(Action::blank) || std::ranges::binary_search(run().parts, part)) continue;
      // Another program may have put values there. Those that a stopped run began to copy are the source's.
      if (!stored_.holds_only_zeros_or(plan_.source, plan_.column, part)) continue;
      const std::uint64_t checksum = stored_.copy(plan_.source, part);
      history.append({Action::copy, 0, checksum, checksum});
    }
  }

  /// Makes `bytes` the model as the file stores it or, if the run has a source, joins it to the values there.
  template <class Stored, class Real>
  void combine(const SampleEncoding& encoding, std::int64_t rows, std::int64_t row_size,
               const std::complex<Real>* model, char* bytes) const {
    const std::int64_t channels = row_size / encoding.correlations;
    auto* values = reinterpret_cast<std::complex<Stored>*>(bytes);
    if (plan_.source.empty()) {
      std::transform(model, model + rows * row_size, values,
                     [](std::complex<Real> x) { return std::complex<Stored>(x); });
      return encoding.encode(values, rows, 0, channels);
    }
    std::vector<std::complex<double>> terms;
    for (std::int64_t row = 0; row < rows; ++row, model += row_size, values += row_size) {
      terms.assign(model, model + row_size);
      encoding.encode(terms.data(), 1, 0, channels);
      for (std::int64_t k = 0; k < row_size; ++k) {
        values[k] = std::complex<Stored>(std::complex<double>(values[k]) + sign_ * terms[k]);
      }
    }
  }

  template <class Real>
  void write_piece(std::int64_t index, std::int64_t first_row, std::int64_t rows, const std::complex<Real>* model) {
    const std::size_t part = run().parts[index];
    const std::int64_t row_bytes = stored_.row_bytes(part), row_size = row_bytes / stored_.sample_bytes();
    const SampleEncoding encoding =
        run().first_release ? first_release_encoding(*file_, part) : file_->parts[part].encoding;
    // A model that needs no converting is written from where it lies, while other threads find its checksum.
    const bool as_given = plan_.source.empty() && encoding.is_plain() && stored_.sample_bytes() == sizeof *model;
    Progress& now = progress();
    if (!as_given) values_.resize(rows * row_bytes);
    if (!plan_.source.empty()) stored_.read(plan_.source, part, first_row, rows, values_);
    if (is_in_place(run().action)) now.probes = probes_of(values_, stored_.sample_bytes());
    const std::string_view bytes(as_given ? reinterpret_cast<const char*>(model) : values_.data(), rows * row_bytes);

    std::atomic<std::uint64_t> before = 0, after = 0;
    const auto convert = [&](std::int64_t first, std::int64_t count) {
      const auto checksum = [&] {
        return sample_checksum(bytes.substr(first * row_bytes, count * row_bytes), (first_row + first) * row_bytes);
      };
      if (!plan_.source.empty()) before += checksum();
      const std::complex<Real>* const own = model + first * row_size;
      if (!as_given && stored_.is_double())
        combine<double>(encoding, count, row_size, own, &values_[first * row_bytes]);
      if (!as_given && !stored_.is_double())
        combine<float>(encoding, count, row_size, own, &values_[first * row_bytes]);
      after += checksum();
    };
    in_parallel(rows, rows_in_chunk(row_bytes), convert, [&] {
      if (as_given) stored_.write(part, first_row, bytes);
    });
    now.before[index] += before;
    now.after[index] += after;
    now.part = index;
    now.rows = first_row + rows;
    if (is_in_place(run().action)) {
      now.pending.swap(values_);
      journal_->save(now);
      stored_.write(part, first_row, now.pending);
      return update_.sync();
    }
    if (!as_given) stored_.write(part, first_row, bytes);
    if (Clock::now() >= next_sync_) {
      update_.sync();
      journal_->save(now);
      next_sync_ = Clock::now() + sync_interval;
    } else {
      plan_.risks_nothing ? update_.flush() : update_.start_sync();
      journal_->save_provisional(now);
    }
  }

  template <class Real>
  void write_block(std::size_t index, const VisibilityBlock<Real>& block) {
    const BlockRange& range = block.range;
    const auto place = static_cast<std::int64_t>(index);
    if (!journal_ || index >= run().parts.size() || rows_before_[index] + range.first_row != rows_done()) {
      throw Error(about("took rows out of turn"));
    }
    const std::size_t part = run().parts[index];
    require_within(range, file_->parts[part].header);
    const std::int64_t row_size = stored_.row_bytes(part) / stored_.sample_bytes();
    if (std::ssize(block.vis) != range.rows * row_size) throw ShapeError(about("takes blocks of whole rows"));
    const std::int64_t bytes = is_in_place(run().action) ? journal_->most_pending_bytes() : piece_bytes;
    const std::int64_t most = std::max<std::int64_t>(bytes / stored_.row_bytes(part), 1);
    try {
      for (std::int64_t done = 0; done < range.rows; done += most) {
        write_piece(place, range.first_row + done, std::min(most, range.rows - done), &block.vis[done * row_size]);
      }
    } catch (...) {
      // The progress in memory may be ahead of the file's, so only a new run can go on.
      journal_.reset();
      throw;
    }
  }

  std::shared_ptr<VisibilityFile> file_;
  FileUpdate& update_;
  ColumnPlan plan_;
  StoredRows stored_;
  VisibilitySet set_;
  std::vector<std::int64_t> rows_before_{0};  // Each of the run's parts, and then its end.
  double sign_;
  std::string provenance_;
  PolarisationFrame stated_frame_;  // By the caller, if at all.
  PolarisationFrame model_frame_;
  std::optional<PolarisationFrame> old_frame_;
  std::string doubted_column_;      // Among those whose values the model joins, if its frame is in doubt.
  bool joins_values_ = false;       // Whether the model is added to, or subtracted from, more than zeros.
  std::optional<Journal> journal_;  // From `begin` to `finish`.
  Clock::time_point next_sync_ = Clock::time_point::min();
  std::string values_;
};

}  // namespace
}  // namespace detail

std::unique_ptr<ModelColumn> open_model_column(const std::filesystem::path& path, const ColumnUpdate& update) {
  return std::make_unique<detail::JournalledColumn>(path, update);
}

}  // namespace fringekit
