#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "fringekit/io/sky.hpp"
#include "io/sky/column_names.hpp"
#include "io/sky/frames.hpp"

namespace fringekit::detail::sky {

/// Whose rules give the rows their meaning.
enum class Dialect { makesourcedb, oskar, table, pyradiosky, pybdsf, aegean };

/// What a table says of itself outside its columns.
struct TableFacts {
  double frequency_hz = 0;
  Frame frame;
  bool by_pybdsf = false;
};

/// The columns that a format line or a heading names.
class ComponentColumns {
 public:
  /// From the part of a format line that lists them.
  explicit ComponentColumns(std::string_view list);

  explicit ComponentColumns(const Heading& heading, const TableFacts& facts = {});

  /// Empty unless `line` is `Format = a, b` or `(a, b) = format`.
  static std::optional<ComponentColumns> from_format_line(std::string_view line);

  /// Fixes the dialect, the units and the frame, before any row is read. Throws BadText if a position or the flux has
  /// no column, if two columns hold one thing, for a wrong unit, and for an unknown column that may matter.
  void settle(std::optional<SkyDialect> chosen = {});

  /// For settled columns whose names are ours and not the file's, so that their units are only assumed.
  void forget_units() {
    for (Column& column : columns_) column.unit.clear();
  }

  const std::vector<Column>& all() const { return columns_; }
  const std::vector<std::size_t>& find(Role role) const { return index_[static_cast<std::size_t>(role)]; }
  bool has(Role role) const { return !find(role).empty(); }
  bool has_position() const { return has(Role::ra) && has(Role::dec); }
  const Column& first(Role role) const { return columns_[find(role).front()]; }

  /// The columns that have a field in each row, which come first.
  std::size_t fields() const { return fields_; }

  Dialect dialect() const { return dialect_; }
  bool is_from_heading() const { return is_from_heading_; }
  const TableFacts& facts() const { return facts_; }

  /// Whether a Gaussian's angle runs from north at the source, in a row that does not say.
  bool north_at_source() const { return north_at_source_; }

 private:
  void make_index();
  void settle_units();
  void check_names() const;

  std::vector<Column> columns_;
  std::array<std::vector<std::size_t>, static_cast<std::size_t>(Role::unknown) + 1> index_;
  std::size_t fields_ = 0;
  Dialect dialect_ = Dialect::oskar;
  TableFacts facts_;
  bool is_from_heading_ = false;
  bool north_at_source_ = false;
};

/// If the columns are those of pyradiosky's, PyBDSF's or Aegean's catalogues, gives them the roles that they have
/// there.
std::optional<Dialect> adopt_catalogue(std::vector<Column>& columns, const TableFacts& facts);

/// Throws BadText for a source finder's table that does not say what its sources are.
void check_catalogue(const ComponentColumns& columns);

}  // namespace fringekit::detail::sky
