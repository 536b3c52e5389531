#pragma once

#include <type_traits>

#include "io/sky/collector.hpp"
#include "io/sky/component_columns.hpp"
#include "io/text/fields.hpp"

namespace fringekit::detail::sky {

/// What is wrong with one field of a row.
class BadField : public BadText {
 public:
  BadField(std::size_t index, std::string_view problem) : BadText(std::string(problem)), column(index) {}
  std::size_t column;
};

/// The end of a message about a row that DP3 and OSKAR read differently.
inline constexpr std::string_view choose_oskar = "for OSKAR's meaning, set sky.dialect or --sky-dialect to oskar";

/// One row of a table, read by its columns. Every failure is a BadField or a BadText.
class ComponentRow {
 public:
  /// There are no more fields than columns. `line` is 0 in a file that has no lines.
  ComponentRow(const ComponentColumns& columns, const Fields& fields, Collector& collector, std::int64_t line)
      : columns_(columns), fields_(fields), collector_(collector), line_(line) {}

  /// Adds the row's source to the collector, unless the row only defines a patch.
  void collect() const;

  const ComponentColumns& columns() const { return columns_; }
  const SkyOptions& options() const { return collector_.options(); }

  /// The field, or else its column's default.
  std::string_view text(std::size_t column) const {
    return column < fields_.size() && !fields_[column].empty() ? fields_[column] : columns_.all()[column].default_text;
  }
  std::string_view text(Role role) const {
    return columns_.has(role) ? text(columns_.find(role).front()) : std::string_view{};
  }

  template <class Parse>
  std::invoke_result_t<Parse, std::string_view> required(Role role, const Parse& parse) const {
    if (text(role).empty()) fail_as_empty(role);
    try {
      return parse(text(role));
    } catch (const BadText& problem) {
      fail(role, problem.what());
    }
  }

  template <class Parse, class Value>
  Value value_or(Role role, const Parse& parse, Value otherwise) const {
    return text(role).empty() ? otherwise : required(role, parse);
  }

  // Numbers are given in radians, janskys, hertz or metres.

  double number(Role role, double otherwise = 0) const { return text(role).empty() ? otherwise : written_number(role); }

  /// The numbers in one column, and in all that have a role.
  std::vector<double> list(std::size_t column) const;
  std::vector<double> list(Role role) const {
    if (!columns_.has(role)) return {};
    return columns_.find(role).size() == 1 ? list(columns_.find(role).front()) : joined_lists(role);
  }

  /// Whether the user asked for OSKAR's meaning, so that it need not be told from the names.
  bool is_for_oskar() const { return options().dialect == SkyDialect::oskar; }

  /// For a value that OSKAR passes over. It is refused unless the user asked for OSKAR's meaning.
  void ignore_as_oskar(Role role, std::string_view what) const;

  void note(std::string_view warning) const { collector_.note(warning, line_); }
  [[noreturn]] void fail(Role role, std::string_view problem) const;
  [[noreturn]] void fail_as_empty(Role role) const;

 private:
  bool defines_patch() const;
  double written_number(Role role) const;
  std::vector<double> joined_lists(Role role) const;

  const ComponentColumns& columns_;
  const Fields& fields_;
  Collector& collector_;
  std::int64_t line_;
};

Ellipse read_shape(const ComponentRow& row);

/// Sets the fluxes, the spectrum and the rotation measure of `source`.
void read_spectrum(const ComponentRow& row, Source& source);

}  // namespace fringekit::detail::sky
