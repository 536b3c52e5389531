#pragma once

#include <filesystem>
#include <string_view>

#include "fringekit/model/sky.hpp"
#include "io/text/fields.hpp"
#include "io/text/text_file.hpp"

// Each format has a file of its own with a test of the content and a reader, and a line in read.cpp.

namespace fringekit::detail {

/// Whether a text file is for `read_sky` and for no other reader.
bool is_sky(const std::filesystem::path& path);

namespace sky {

Sky read_skyh5(const std::filesystem::path& path);

/// `start` is the first few kilobytes of the file.
bool is_hyperdrive_list(std::string_view start);
Sky read_hyperdrive_list(const std::filesystem::path& path);

bool is_tigger_table(const std::filesystem::path& path);
Sky read_tigger_table(const std::filesystem::path& path);

bool is_component_list(const std::filesystem::path& path);
Sky read_component_list(const std::filesystem::path& path);

/// Any table of numbers passes the first test, and so does a layout.
bool has_fixed_columns(const std::filesystem::path& path);
bool has_fixed_columns_unlike_a_layout(const std::filesystem::path& path);
Sky read_fixed_columns(const std::filesystem::path& path);

// For the readers of tables.

/// Tries the comments that a file starts with, and its first few other lines.
bool any_leading_line(const std::filesystem::path& path, bool (*fits)(std::string_view line));

/// Warns that the present line is taken for a title, or refuses it if it looks like a row.
void skip_title(const TextFile& file);

void warn_of_unknown_columns(const TextFile& file, const Fields& names);

}  // namespace sky
}  // namespace fringekit::detail
