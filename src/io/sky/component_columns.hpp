#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fringekit::detail::sky {

/// What a column of a component list holds.
enum class Quantity {
  name,
  type,
  patch,
  group,  ///< A patch that has no row of its own.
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
  frequency_step,
  logarithmic,
  curvature,
  rotation_measure,
  reference_wavelength,
  major,
  minor,
  semi_major,
  semi_minor,
  orientation,
  orientation_is_absolute,
  // Any number of columns may hold the rest. Those of a list are joined.
  i,
  q,
  u,
  v,
  reference_frequency,
  spectral_terms,
  line_width,
  polarised_fraction,
  polarisation_angle,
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
    Quantity quantity = Quantity::unknown;
    bool oskar_only = false;
    std::string_view unit;          ///< The one that the column is read in, if it has only one.
    double named_frequency_hz = 0;  ///< From the number of MHz that ends the name of a flux.
  };

  /// From the part of a format line that lists them.
  explicit ComponentColumns(std::string_view list);

  /// From a line of names alone.
  static ComponentColumns from_heading(std::string_view line);

  /// Empty unless `line` is `Format = a, b` or `(a, b) = format`.
  static std::optional<ComponentColumns> from_format_line(std::string_view line);

  /// Throws BadText if a position or the flux has no column, if two columns hold one thing, or for a foreign unit.
  void check() const;

  const std::vector<Column>& all() const { return columns_; }
  const std::vector<std::size_t>& find(Quantity quantity) const { return index_[static_cast<std::size_t>(quantity)]; }
  bool has(Quantity quantity) const { return !find(quantity).empty(); }
  bool has_right_ascension() const { return has(Quantity::ra) || has(Quantity::ra_degrees) || has(Quantity::ra_hours); }

  /// Whether a column has a name that OSKAR knows and makesourcedb does not.
  bool is_oskar() const { return is_oskar_; }

 private:
  std::vector<Column> columns_;
  std::array<std::vector<std::size_t>, static_cast<std::size_t>(Quantity::unknown) + 1> index_;
  bool is_oskar_ = false;
};

}  // namespace fringekit::detail::sky
