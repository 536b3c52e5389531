#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "io/ms/tables.hpp"
#include "io/sets/descriptor.hpp"

namespace fringekit::detail::ms {

/// Changes a table so that the process may be killed at any moment, and holds the table's write lock while it lives.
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

  /// `work` may set keywords and add columns with managers of their own. It may also give new cells to the one manager
  /// whose index is the file named `index`.
  void change(const std::string& index, const std::function<void(Table&)>& work) const;

 private:
  Table open_shadow(const char* name, const std::string& index) const;

  std::filesystem::path live_, shadows_;
  Descriptor lock_;
};

/// Keeps a shadow open for good. After a failed write, casacore would try again in a destructor, and end the process.
void abandon(const Table& shadow);

/// With a storage manager of its own, so that no other column's file is touched.
void add_column(Table& table, const std::string& column, const std::vector<VisibilityFile::Part>& parts);

/// Gives zeros to the cells that hold nothing.
void define_cells(Table& table, const std::string& column, const std::vector<VisibilityFile::Part>& parts);

}  // namespace fringekit::detail::ms
