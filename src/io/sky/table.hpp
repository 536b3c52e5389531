#pragma once

#include <filesystem>
#include <string_view>

#include "io/sky/collector.hpp"
#include "io/sky/component_columns.hpp"
#include "io/text/fields.hpp"
#include "io/text/text_file.hpp"

// What the readers of tables share. Every failure is an InputError that says where.

namespace fringekit::detail::sky {

inline constexpr int max_title_lines = 10;

/// Tries the comments that a file starts with, and its first few other lines.
bool any_leading_line(const std::filesystem::path& path, bool (*fits)(std::string_view line));

/// Warns that the present line is taken for a title, or refuses it if it looks like a row.
void skip_title(const TextFile& file);

/// Readies the columns for their rows, and warns of those that are left out.
void settle_columns(std::string_view where, ComponentColumns& columns, const SkyOptions& options);

/// The fields of the present line, of which there are no more than columns.
Fields split_row(const TextFile& file, const ComponentColumns& columns);

void collect_row(const TextFile& file, const ComponentColumns& columns, const Fields& fields, Collector& collector);

}  // namespace fringekit::detail::sky
