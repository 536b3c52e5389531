// Updates a column in place so that a killed run can be finished. Writing a block twice does no harm, but adding does.
// So a block's new values go first to a journal, which is replaced in one step, and a resumed run writes them again.

#include <fmt/format.h>

#include <array>
#include <cctype>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>

#include "fringekit/core/error.hpp"
#include "fringekit/io/column.hpp"
#include "io/sets/checksum.hpp"
#include "io/sets/crash_report.hpp"
#include "io/sets/headers.hpp"
#include "io/sets/visibility_file.hpp"
#include "io/text/fields.hpp"

namespace fringekit {
namespace detail {
namespace {

// A mark is "unfinished" or "finished", and then this version of the marks and the journal, the mode and a checksum.
constexpr std::string_view format_version = "v1";

/// A journal starts with a line of this, the version, the mode and the checksum.
constexpr std::string_view journal_title = "fringekit journal ";

/// Follows that line. The new values of `rows` rows come after it, in the column's precision.
struct JournalHead {
  std::int64_t rows_before = 0;  ///< These are whole in the column.
  std::int64_t rows = 0;
};

bool is_plain_name(const std::string& name) {
  const auto plain = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  return !name.empty() && name.size() <= 64 && std::ranges::all_of(name, plain);
}

class JournalledColumn final : public ModelColumn {
 public:
  JournalledColumn(const std::filesystem::path& path, const ColumnUpdate& update)
      : file_(open_visibility_file(path, FileAccess::update)),
        update_(dynamic_cast<FileUpdate&>(*file_)),
        set_(make_set(file_, column_named(*file_, update.column))),
        mode_(update.mode),
        provenance_(update.provenance),
        run_name_(fmt::format("{} {} {:016x}", format_version,
                              std::array{"write", "add", "subtract"}[static_cast<int>(mode_)],
                              Checksum().add(update.identity).value)),
        first_line_(fmt::format("{}{}\n", journal_title, run_name_)) {
    if (!is_plain_name(column())) {
      throw InputError(fmt::format("the column's name is '{}'; expected up to 64 letters, digits and _", column()));
    }
    const std::string ending = fmt::format("{}.journal", column());
    journal_ = path.string() + (is_measurement_set(path) ? "/" : ".") + ending;
    for (const auto& part : file_->parts) rows_ += part.header.rows;
    update_.require_updatable(column());
    if (file_->has(column())) {
      take_up_earlier_run(update.earlier);
    } else if (mode_ == ColumnMode::subtract) {
      warn(about("is new and starts from zeros, not from the data, so it will hold minus the model"));
    }
  }

  const VisibilitySet& visibilities() const override { return set_; }
  std::int64_t rows_done() const override { return done_.rows_before + done_.rows; }

  void begin() override {
    if (finished_) return;
    if (!resumed_) save<float, InputError>({}, {});
    try {
      update_.prepare(column(), "unfinished " + run_name_, provenance_);
    } catch (const InputError&) {
      if (!resumed_) std::remove(journal_.c_str());
      throw;
    }
    begun_ = true;
    if (done_.rows > 0) is_double() ? replay<double>() : replay<float>();
  }

  void write(std::size_t part, const VisibilityBlock<float>& block) override { write_block(part, block); }
  void write(std::size_t part, const VisibilityBlock<double>& block) override { write_block(part, block); }

  void finish() override {
    if (!finished_) {
      if (!begun_ || rows_done() != rows_) throw Error(about("was finished before all its rows were written"));
      update_.set_mark("finished " + run_name_);
      finished_ = true;
    }
    std::error_code already_gone;
    std::filesystem::remove(journal_, already_gone);
  }

 private:
  const std::string& column() const { return set_.column; }
  std::string about(const std::string& fault) const {
    return fmt::format("{}: the column {} {}", file_->name, column(), fault);
  }
  const VisibilityHeader& header(std::size_t part) const { return file_->parts.at(part).header; }
  bool is_double() const { return header(0).precision == FloatWidth::double_precision; }
  std::int64_t row_size(std::size_t part) const {
    return std::ssize(header(part).frequency_hz) * std::ssize(header(part).correlations);
  }

  void require_known_format(const std::string& run_name) const {
    const std::string version = run_name.substr(0, run_name.find(' '));
    if (version == format_version) return;
    throw InputError(
        about(fmt::format("has restart records of format {}, and this fringekit knows {}; resume with the "
                          "version that made them, or write the column anew with --overwrite",
                          excerpt(version), format_version)));
  }

  void take_up_earlier_run(EarlierRun earlier) {
    const std::string mark = file_->mark(column());
    if (earlier == EarlierRun::resume && !mark.empty()) require_known_format(mark.substr(mark.find(' ') + 1));
    if (!file_->is_unfinished(column())) {
      finished_ = earlier == EarlierRun::resume && mark == "finished " + run_name_;
      if (finished_) done_.rows_before = rows_;
      return;
    }
    if (earlier == EarlierRun::discard && mode_ == ColumnMode::write) return;
    const std::string otherwise = ", or write the column anew with --overwrite";
    if (earlier != EarlierRun::resume) {
      throw InputError(about("is unfinished; repeat the command that was stopped with --resume" + otherwise));
    }
    if (mark != "unfinished " + run_name_) {
      throw InputError(about("was begun with another model, mode or options; resume it with the same" + otherwise));
    }
    resumed_ = read_journal_head();
    if (resumed_) return;
    done_ = {};
    if (mode_ != ColumnMode::write) {
      throw InputError(
          about(fmt::format("is unfinished, and {} is missing or damaged; restore the column from a copy{}",
                            journal_.string(), otherwise)));
    }
  }

  /// The part that holds the row after `rows_before` rows, and that row's place in it.
  std::pair<std::size_t, std::int64_t> locate(std::int64_t rows_before) const {
    std::size_t part = 0;
    for (; part + 1 < file_->parts.size() && rows_before >= header(part).rows; ++part) rows_before -= header(part).rows;
    return {part, rows_before};
  }

  bool read_journal_head() {
    std::ifstream in(journal_, std::ios::binary);
    std::string line(first_line_.size(), '\0');
    if (in.read(line.data(), std::ssize(line)) && line.starts_with(journal_title)) {
      require_known_format(line.substr(journal_title.size()));
    }
    if (line != first_line_ || !in.read(reinterpret_cast<char*>(&done_), sizeof done_)) return false;
    if (done_.rows_before < 0 || done_.rows < 0) return false;
    const auto [part, first] = locate(done_.rows_before);
    if (done_.rows > header(part).rows - first) return false;
    file_->select(column());
    return file_size(journal_) == line.size() + sizeof done_ + done_.rows * row_size(part) * (is_double() ? 16 : 8);
  }

  template <class Stored, class Fault = Error>
  void save(const JournalHead& head, const std::vector<std::complex<Stored>>& values) const {
    const std::filesystem::path next = journal_.string() + ".next";
    std::ofstream out(next, std::ios::binary);
    out << first_line_;
    out.write(reinterpret_cast<const char*>(&head), sizeof head);
    out.write(reinterpret_cast<const char*>(values.data()), std::ssize(values) * sizeof(values[0]));
    out.close();
    if (out && std::rename(next.c_str(), journal_.c_str()) == 0) return;
    const std::string fault = fmt::format("{}: cannot be written: {}", journal_.string(), std::strerror(errno));
    std::remove(next.c_str());
    throw Fault(fault);
  }

  template <class Visit>
  void each_patch(std::size_t part, std::int64_t first, std::int64_t count, Visit visit) const {
    file_->parts[part].rows.each(first, count, [&](const RowRun& run, std::int64_t before) {
      visit(Patch{part, run, 0, std::ssize(header(part).frequency_hz)}, before * row_size(part));
    });
  }

  template <class Real>
  void store(std::size_t part, std::int64_t first, std::int64_t count, const std::complex<Real>* values) {
    each_patch(part, first, count, [&](const Patch& patch, std::int64_t at) { update_.write(patch, values + at); });
    update_.flush();
  }

  template <class Stored>
  void replay() {
    const auto [part, first] = locate(done_.rows_before);
    std::vector<std::complex<Stored>> values(done_.rows * row_size(part));
    std::ifstream in(journal_, std::ios::binary);
    if (!in.seekg(first_line_.size() + sizeof done_)
             .read(reinterpret_cast<char*>(values.data()), std::ssize(values) * sizeof(values[0]))) {
      throw Error(journal_.string() + ": cannot be read");
    }
    store(part, first, done_.rows, values.data());
  }

  template <class Stored, class Real>
  void accumulate(std::size_t part, const VisibilityBlock<Real>& block) {
    const BlockRange& range = block.range;
    std::vector<std::complex<Stored>> values(block.vis.size());
    each_patch(part, range.first_row, range.rows,
               [&](const Patch& patch, std::int64_t at) { file_->read(patch, &values[at]); });
    const double sign = mode_ == ColumnMode::add ? 1 : -1;
    for (std::size_t k = 0; k < values.size(); ++k) {
      values[k] = std::complex<Stored>(std::complex<double>(values[k]) + sign * std::complex<double>(block.vis[k]));
    }
    save({rows_done(), range.rows}, values);
    store(part, range.first_row, range.rows, values.data());
  }

  template <class Real>
  void write_block(std::size_t part, const VisibilityBlock<Real>& block) {
    const BlockRange& range = block.range;
    if (!begun_ || locate(rows_done()) != std::pair(part, range.first_row)) throw Error(about("took rows out of turn"));
    require_within(range, header(part));
    if (std::ssize(block.vis) != range.rows * row_size(part)) throw ShapeError(about("takes blocks of whole rows"));
    const JournalHead after{rows_done() + range.rows, 0};
    if (mode_ == ColumnMode::write) {
      store(part, range.first_row, range.rows, block.vis.data());
      save<float>(after, {});
    } else {
      is_double() ? accumulate<double>(part, block) : accumulate<float>(part, block);
    }
    done_ = after;
  }

  std::shared_ptr<VisibilityFile> file_;
  FileUpdate& update_;
  VisibilitySet set_;
  ColumnMode mode_;
  std::string provenance_;
  std::string run_name_;
  std::string first_line_;  // Of the journal.
  std::filesystem::path journal_;
  std::int64_t rows_ = 0;
  JournalHead done_;
  bool resumed_ = false;
  bool begun_ = false;
  bool finished_ = false;
};

}  // namespace
}  // namespace detail

std::unique_ptr<ModelColumn> open_model_column(const std::filesystem::path& path, const ColumnUpdate& update) {
  const detail::CrashReport report(path);
  return std::make_unique<detail::JournalledColumn>(path, update);
}

}  // namespace fringekit
