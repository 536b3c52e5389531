#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "io/files/descriptor.hpp"
#include "io/files/permissions.hpp"
#include "io/visibilities/ms/tables.hpp"

namespace fringekit::detail::ms {

/// Takes a table's read lock, for as long as the result lives. It is null where the table can have no lock.
/// Its failures need `translated`.
std::unique_ptr<Descriptor> lock_for_reading(const std::filesystem::path& path);

/// Changes a table so that the process or the machine may stop at any moment, and holds the table's write lock.
/// Its failures need `translated`.
class Update {
 public:
  explicit Update(const std::filesystem::path& path);
  ~Update();
  Update(const Update&) = delete;
  Update& operator=(const Update&) = delete;

  /// For writing cells that already have their places. It must not be flushed if that would write an index.
  Table open() const;

  /// Must come before a change that adds a column. table.dat's count of rows may lag behind that of table.lock, which
  /// such a change clears for a moment.
  void record_rows() const;

  /// The file in which room for a change is to be reserved.
  std::filesystem::path room() const { return live_ / "fringekit.room"; }
  /// Gives back all of that room but `bytes`, which the next new column takes over. Reserving them a second time would
  /// cost nearly as much as writing them, on file systems that clear what they reserve.
  void keep_room(std::uintmax_t bytes) const;

  /// `work` may set keywords and add tiled columns of zeros, with managers of their own. It may also give new cells to
  /// the one manager whose index is the file named `index`. `text_bytes` bounds what the keywords grow by.
  void change(const std::string& index, std::size_t text_bytes, const std::function<void(Table&)>& work) const;

  /// Gives a new file of the table the permissions of the most private of those that it has.
  void adopt(const std::filesystem::path& file) const { copy_permissions(most_private_, file); }

  /// Makes the write lock a read lock.
  void let_readers_in() const;

 private:
  Table open_shadow(const char* name, const std::string& index, const casacore::TSMOption& tiles) const;
  void make_folder(const std::filesystem::path& folder) const;

  std::filesystem::path live_, shadows_, most_private_;
  Descriptor lock_;
};

/// All the files of the storage manager with this index.
std::vector<std::filesystem::path> manager_files(const std::filesystem::path& index);

/// Keeps a shadow open for good. After a failed write, casacore would try again in a destructor, and end the process.
void abandon(const Table& shadow);

/// With a storage manager of its own, so that no other column's file is touched.
void add_column(Table& table, const std::string& column, const std::vector<VisibilityFile::Part>& parts);

/// Gives zeros to the cells that hold nothing. Those of a new column need only their shapes.
void define_cells(Table& table, const std::string& column, const std::vector<VisibilityFile::Part>& parts, bool is_new);

// CASA can keep a recipe for a field's model, and then computes that in place of reading MODEL_DATA.
std::set<int> virtual_model_fields(const Table& main);
/// `update` is that of the main table.
void remove_virtual_models(const Table& main, const Update& update, const std::vector<int>& fields);

}  // namespace fringekit::detail::ms
