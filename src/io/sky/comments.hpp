#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "io/sky/component_columns.hpp"
#include "io/text/text_file.hpp"

// What the lines above a sky's rows say about its columns.

namespace fringekit::detail::sky {

/// Whether a line is a comment of numbers alone, as a row is that was commented out. A file may have very many.
bool is_commented_row(std::string_view line);

/// The names in a line, plain or behind "#", if they include both coordinates and the line is not a sentence.
/// `fields` is the length of a row, which tells whether blanks part names or only words; 0 if it is not known.
std::optional<Heading> heading_in(std::string_view line, std::size_t fields = 0);

/// Whether each name in `heading` has the role and the unit of the column at its place. The columns are settled.
bool agrees_with(const Heading& heading, const ComponentColumns& columns);

/// Throws InputError if the present line is a comment that names other columns than those which are being read.
void refuse_other_heading(const TextFile& file, const ComponentColumns& columns);

/// Throws InputError if the line above the rows has a name for each field, and gives other columns or units than
/// `columns` have. It is for a heading whose coordinates have no known names.
void refuse_unread_heading(const std::filesystem::path& path, const ComponentColumns& columns);

/// Throws InputError if a sentence above the rows, such as "fluxes in mJy", is at odds with a unit that is assumed.
void refuse_contrary_comments(const std::filesystem::path& path, const ComponentColumns& columns);

}  // namespace fringekit::detail::sky
