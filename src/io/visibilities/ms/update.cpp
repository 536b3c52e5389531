// casacore empties an index before it writes it anew. So it never has the user's table open for writing, only a shadow:
// a folder with copies of what it will rewrite and links to the rest. What it makes there comes in by renames.

#include "io/visibilities/ms/update.hpp"

#include <casacore/casa/Containers/Record.h>
#include <casacore/tables/DataMan/TiledColumnStMan.h>
#include <casacore/tables/DataMan/TiledShapeStMan.h>
#include <casacore/tables/Tables/ArrColDesc.h>
#include <casacore/tables/Tables/PlainTable.h>

#include <cctype>
#include <map>

#include "io/files/disk.hpp"

namespace fringekit::detail::ms {
namespace {

namespace fs = std::filesystem;
using casacore::Complex;

// After its list of waiting processes, table.lock has the counts of rows, columns and changes, or else nothing.
constexpr std::uint64_t counts_at = 260;

bool is_storage(const fs::path& file) { return file.filename().string().rfind("table.f", 0) == 0; }

bool has_manager(const Table& table, const std::string& name) {
  const casacore::Record managers = table.dataManagerInfo();
  for (unsigned k = 0; k < managers.nfields(); ++k) {
    if (text_keyword(managers.subRecord(static_cast<int>(k)), "NAME") == name) return true;
  }
  return false;
}

/// casacore would otherwise answer the next opening in this process with a table that it has open from before.
void forget(const fs::path& table) { casacore::PlainTable::tableCache().remove(table_name(table)); }

/// Unlike casacore's own lock on the same byte, this lasts when the process closes the file elsewhere.
void lock_table(const Descriptor& lock_file, short type) {
  struct flock first_byte {};
  first_byte.l_type = type;
  first_byte.l_len = 1;
  // Some file systems have no locks.
  if (fcntl(lock_file.number(), F_OFD_SETLK, &first_byte) == 0 || (errno != EAGAIN && errno != EACCES)) return;
  throw std::runtime_error(type == F_RDLCK ? being_changed : in_use);
}

/// Makes the lock file if it is missing and the folder allows it.
fs::path lock_file_of(const fs::path& table) {
  fs::path file = table / "table.lock";
  if (mknod(file.c_str(), S_IFREG | DEFFILEMODE, 0) == 0) copy_permissions(table / "table.dat", file);
  return file;
}

/// Replaces a new column's tiles, in which casacore leaves stray bytes, by zeros that have their room on the disk but
/// need not be written to it. The tiles' files may be links to those that a killed run left.
void clear_tiles(const Table& table, const std::string& column, const fs::path& room) {
  for (const fs::path& path : manager_files(table.findDataManager(column, true)->fileName().c_str())) {
    if (path.filename().string().find("_TSM") == std::string::npos) continue;
    const std::uint64_t bytes = file_size(path);
    const bool takes_room = exists(room) && !is_symlink(path);
    if (takes_room) fs::rename(room, path);
    fs::remove(room);
    const Descriptor file(path, O_RDWR);
    const std::uint64_t kept = takes_room ? std::min(bytes, file.size()) : 0;
    file.resize(kept);
    const int failure = bytes > kept ? posix_fallocate(file.number(), kept, bytes - kept) : 0;
    if (failure != 0) throw std::system_error(failure, std::generic_category());
    force_to_disk(path);
  }
}

fs::path most_private_file(const fs::path& table) {
  const auto readers = [](const fs::path& file) {
    const fs::perms mode = status(file).permissions();
    return std::pair(mode & fs::perms::others_read, mode & fs::perms::group_read);
  };
  fs::path found = table / "table.dat";
  for (const fs::directory_entry& entry : fs::directory_iterator(table)) {
    if (is_storage(entry) && readers(entry) < readers(found)) found = entry;
  }
  return found;
}

}  // namespace

std::unique_ptr<Descriptor> lock_for_reading(const fs::path& path) {
  const fs::path file = lock_file_of(path);
  if (access(file.c_str(), R_OK) != 0) return nullptr;
  auto lock = std::make_unique<Descriptor>(file, O_RDONLY);
  lock_table(*lock, F_RDLCK);
  return lock;
}

Update::Update(const fs::path& path)
    : live_(fs::absolute(path)),
      shadows_(live_ / "fringekit.shadow"),
      most_private_(most_private_file(live_)),
      lock_(lock_file_of(live_), O_RDWR | O_CREAT) {
  const Descriptor writable(live_ / "table.dat", O_RDWR);
  if (faccessat(AT_FDCWD, live_.c_str(), W_OK, AT_EACCESS) != 0)
    throw std::system_error(errno, std::generic_category());
  lock_table(lock_, F_WRLCK);
  fs::remove_all(shadows_);
  fs::remove(room());
  forget(live_);
}

Update::~Update() {
  std::error_code left_to_the_next_run;
  fs::remove_all(shadows_, left_to_the_next_run);
  fs::remove(room(), left_to_the_next_run);
}

void Update::keep_room(std::uintmax_t bytes) const {
  adopt(room());
  resize_file(room(), bytes);
  if (bytes == 0) fs::remove(room());
}

void Update::let_readers_in() const { lock_table(lock_, F_RDLCK); }

// casacore gives its files the user's default permissions, so their folder keeps out those who may not read the table.
void Update::make_folder(const fs::path& folder) const {
  if (!fs::create_directory(folder)) return;
  copy_permissions(live_, folder);
  const fs::perms mode = status(most_private_).permissions();
  for (const auto& [read, all] : {std::pair(fs::perms::group_read, fs::perms::group_all),
                                  std::pair(fs::perms::others_read, fs::perms::others_all)}) {
    std::error_code unsupported;
    if ((mode & read) == fs::perms::none) permissions(folder, all, fs::perm_options::remove, unsupported);
  }
}

Table Update::open_shadow(const char* name, const std::string& index, const casacore::TSMOption& tiles) const {
  const fs::path shadow = shadows_ / name;
  make_folder(shadows_);
  make_folder(shadow);
  for (const fs::directory_entry& entry : fs::directory_iterator(live_)) {
    const fs::path file = entry.path().filename();
    if (file == index || file == "table.dat" || file == "table.lock") {
      fs::copy_file(entry, shadow / file);
      copy_permissions(entry, shadow / file);
    } else if (is_storage(file)) {
      fs::create_symlink("../.." / file, shadow / file);
    }
  }
  Table table(table_name(shadow), casacore::TableLock::PermanentLocking, Table::Update, tiles);
  // Closing it then writes nothing, and removes its folder.
  table.markForDelete();
  return table;
}

Table Update::open() const { return open_shadow("cells", "", tile_cache()); }

void Update::record_rows() const {
  change("", 0, [](Table&) {});
}

void Update::change(const std::string& index, std::size_t text_bytes, const std::function<void(Table&)>& work) const {
  // With a cache, casacore would write every tile of a new column.
  Table table = open_shadow("next", index, index.empty() ? casacore::TSMOption::Buffer : tile_cache());
  const fs::path shadow = shadows_ / "next";
  const std::size_t columns = table.tableDesc().ncolumn();
  try {
    table.rwKeywordSet();  // So that table.dat is written.
    work(table);
    // casacore ends the process if table.dat does not fit.
    const std::string filler(file_size(live_ / "table.dat") + text_bytes + (1 << 18), '\0');
    Descriptor(shadow / "room", O_WRONLY | O_CREAT).write(0, filler);
    fs::remove(shadow / "room");
    table.flush();
  } catch (...) {
    abandon(table);
    throw;
  }

  std::vector<fs::path> made;
  for (const fs::directory_entry& entry : fs::directory_iterator(shadow)) {
    if (!entry.is_symlink() && is_storage(entry)) made.push_back(entry.path().filename());
  }
  // In this order a manager's data, such as table.f3_TSM1, comes before its index, and table.dat comes last.
  made.emplace_back("table.dat");
  std::sort(made.rbegin(), made.rend());
  const bool adds_column = table.tableDesc().ncolumn() != columns;
  if (adds_column) clear_tiles(table, table.tableDesc()[columns].name(), room());
  for (const fs::path& file : made) {
    copy_permissions(exists(live_ / file) ? live_ / file : most_private_, shadow / file);
    force_to_disk(shadow / file);
  }
  // An index that is replaced may point to new cells in its manager's other files.
  if (!index.empty()) {
    for (const fs::path& file : manager_files(live_ / index)) force_to_disk(file);
  }
  // A count of columns that is not table.dat's would stop everyone from locking the table.
  if (adds_column) {
    lock_.resize(counts_at);
    lock_.sync();
  }
  for (const fs::path& file : made) {
    fs::rename(shadow / file, live_ / file);
    sync_folder(live_);
  }
  const Descriptor counts(shadow / "table.lock", O_RDONLY);
  if (counts.size() > counts_at) lock_.write(counts_at, counts.read(counts_at, counts.size() - counts_at));
  forget(live_);

  table = Table();
  std::error_code still_in_use;
  fs::remove(shadows_, still_in_use);
}

std::vector<fs::path> manager_files(const fs::path& index) {
  const std::string stem = index.filename();
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(index.parent_path())) {
    const std::string file = entry.path().filename();
    // The files of table.f1 include table.f1i and table.f1_TSM0, but not table.f10.
    if (file.rfind(stem, 0) == 0 && std::isdigit(static_cast<unsigned char>(file[stem.size()])) == 0) {
      files.push_back(entry);
    }
  }
  return files;
}

void abandon(const Table& shadow) {
  static auto* const abandoned = new std::vector<Table>;
  abandoned->push_back(shadow);
  forget(shadow.tableName().c_str());
}

void add_column(Table& table, const std::string& column, const std::vector<VisibilityFile::Part>& parts) {
  const IPosition cell = cell_shape(parts[0].header);
  const IPosition tile = tile_shape(cell[0], cell[1], static_cast<std::int64_t>(table.nrow()));
  // A column that was renamed keeps its manager's name.
  std::string manager = "FringekitTiled" + column;
  while (table.tableDesc().isHypercolumn(manager) || has_manager(table, manager)) manager += '_';
  const char* const comment = "Predicted visibilities";
  if (std::all_of(parts.begin(), parts.end(), [&](const auto& part) { return cell_shape(part.header) == cell; })) {
    table.addColumn(casacore::ArrayColumnDesc<Complex>(column, comment, cell, casacore::ColumnDesc::FixedShape),
                    casacore::TiledColumnStMan(manager, tile));
  } else {
    table.addColumn(casacore::ArrayColumnDesc<Complex>(column, comment, 2), casacore::TiledShapeStMan(manager, tile));
  }
  ArrayColumn<Complex>(table, column)
      .rwKeywordSet()
      .define("QuantumUnits", casacore::Vector<casacore::String>(1, "Jy"));
}

void define_cells(Table& table, const std::string& column, const std::vector<VisibilityFile::Part>& parts,
                  bool is_new) {
  ArrayColumn<Complex> cells(table, column);
  if (cells.columnDesc().isFixedShape()) return;
  // The rows go in the file's order: a tiled column takes new cells slowly in any other.
  const ScalarColumn<int> description_of(table, "DATA_DESC_ID");
  std::map<int, IPosition> shapes;
  for (const auto& part : parts) shapes.emplace(description_of(part.rows.front()), cell_shape(part.header));
  const auto rows = static_cast<std::int64_t>(table.nrow());
  for (std::int64_t row = 0; row < rows; ++row) {
    if (cells.isDefined(row)) continue;
    const IPosition& shape = shapes.at(description_of(row));
    cells.setShape(row, shape, tile_shape(shape[0], shape[1], rows));
    if (!is_new) cells.put(row, casacore::Array<Complex>(shape, Complex()));
  }
}

}  // namespace fringekit::detail::ms
