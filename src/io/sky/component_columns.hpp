#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fringekit::detail {

/// What a column of a component list holds.
enum class Quantity {
  name,
  type,
  patch,
  frame,
  ra,
  ra_degrees,
  ra_hours,
  ra_minutes,
  ra_seconds,
  dec,
  dec_degrees,
  dec_minutes,
  dec_seconds,
  i,
  q,
  u,
  v,
  reference_frequency,
  spectral_terms,
  logarithmic,
  major,
  minor,
  semi_major,
  semi_minor,
  orientation,
  orientation_is_absolute,
  // Any number of columns may hold these.
  unmodelled,  ///< Would change the source unless it is zero or empty.
  irrelevant,
  unknown
};

/// The columns that a format line names.
class ComponentColumns {
 public:
  struct Column {
    std::string name;
    std::string default_text;
    Quantity quantity;
  };

  /// Empty unless `line` is `Format = a, b` or `(a, b) = format`.
  static std::optional<ComponentColumns> from_format_line(std::string_view line);

  /// Throws BadText if a position or the flux has no column, or if two columns hold one thing.
  void check() const;

  const std::vector<Column>& all() const { return columns_; }
  std::optional<std::size_t> find(Quantity quantity) const { return index_[static_cast<std::size_t>(quantity)]; }
  bool has(Quantity quantity) const { return find(quantity).has_value(); }
  bool has_right_ascension() const { return has(Quantity::ra) || has(Quantity::ra_degrees) || has(Quantity::ra_hours); }

  /// Whether a column has a name that OSKAR knows and makesourcedb does not.
  bool is_oskar() const;

 private:
  void add(std::string_view declaration);

  std::vector<Column> columns_;
  std::array<std::optional<std::size_t>, static_cast<std::size_t>(Quantity::unknown) + 1> index_;
  bool has_oskar_name_ = false;
};

}  // namespace fringekit::detail
