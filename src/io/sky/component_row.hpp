#pragma once

#include <type_traits>

#include "io/sky/collector.hpp"
#include "io/sky/component_columns.hpp"
#include "io/text/fields.hpp"
#include "io/text/text_file.hpp"

namespace fringekit::detail::sky {

/// The present line of a file, read by its columns. Every failure is an InputError with the line and column.
class ComponentRow {
 public:
  /// There are no more fields than columns.
  ComponentRow(const TextFile& file, const ComponentColumns& columns, const Fields& fields, Collector& collector)
      : file_(file), columns_(columns), fields_(fields), collector_(collector) {}

  /// Adds the row's source to the collector, unless the row only defines a patch.
  void collect() const;

  const ComponentColumns& columns() const { return columns_; }

  /// The field, or else its column's default.
  std::string_view text(std::size_t column) const {
    return column < fields_.size() && !fields_[column].empty() ? fields_[column] : columns_.all()[column].default_text;
  }
  std::string_view text(Quantity quantity) const {
    return columns_.has(quantity) ? text(columns_.find(quantity).front()) : std::string_view{};
  }

  template <class Parse>
  std::invoke_result_t<Parse, std::string_view> required(Quantity quantity, const Parse& parse) const {
    if (text(quantity).empty()) fail_as_empty(quantity);
    try {
      return parse(text(quantity));
    } catch (const BadText& problem) {
      fail(quantity, problem.what());
    }
  }

  template <class Parse, class Value>
  Value value_or(Quantity quantity, const Parse& parse, Value otherwise) const {
    return text(quantity).empty() ? otherwise : required(quantity, parse);
  }

  double number(Quantity quantity) const { return value_or(quantity, parse_number, 0.0); }

  /// The numbers in one column, and in all that hold a quantity.
  std::vector<double> list(std::size_t column) const;
  std::vector<double> list(Quantity quantity) const;

  void note(std::string_view warning) const { collector_.note(warning, file_.line_number()); }
  [[noreturn]] void fail(Quantity quantity, std::string_view problem) const;
  [[noreturn]] void fail_as_empty(Quantity quantity) const;

 private:
  const TextFile& file_;
  const ComponentColumns& columns_;
  const Fields& fields_;
  Collector& collector_;
};

/// Sets the fluxes, the spectrum and the rotation measure of `source`.
void read_spectrum(const ComponentRow& row, Source& source);

}  // namespace fringekit::detail::sky
