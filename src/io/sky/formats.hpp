#pragma once

#include <filesystem>
#include <string_view>

#include "fringekit/io/sky.hpp"
#include "io/text/fields.hpp"
#include "io/text/heading.hpp"

// Each format has a file of its own with a test of the content and a reader, and a line in read.cpp.

namespace fringekit::detail {

/// Whether a text or FITS file is for `read_sky` and for no other reader.
/// Throws InputError for a list of sources in a format that is not read.
bool is_sky(const std::filesystem::path& path);

namespace sky {

Sky read_skyh5(const std::filesystem::path& path);

bool is_fits_catalogue(const std::filesystem::path& path);
Sky read_fits_catalogue(const std::filesystem::path& path, const SkyOptions& options);

/// `start` is the first few kilobytes of the file.
bool is_hyperdrive_list(std::string_view start);
Sky read_hyperdrive_list(const std::filesystem::path& path, const SkyOptions& options);

// Each of these two formats is told by its format line or, without one, by its rows.

bool has_format_line(const std::filesystem::path& path);
bool has_makesourcedb_rows(const std::filesystem::path& path);
Sky read_component_list(const std::filesystem::path& path, const SkyOptions& options);

bool has_tigger_format_line(const std::filesystem::path& path);
bool has_tigger_rows(const std::filesystem::path& path);
/// Whether a comment only lists Tigger's default columns.
bool is_tigger_heading(std::string_view line);
Sky read_tigger_table(const std::filesystem::path& path, const SkyOptions& options);

/// False if the heading is only a comment that names OSKAR's fixed columns.
bool is_headed_table(const std::filesystem::path& path);
Sky read_headed_table(const std::filesystem::path& path, const SkyOptions& options);

/// Any table of numbers passes the first test, and so does a layout.
bool has_fixed_columns(const std::filesystem::path& path);
bool has_fixed_columns_unlike_a_layout(const std::filesystem::path& path);
Sky read_fixed_columns(const std::filesystem::path& path, const SkyOptions& options);

bool is_fixed_row(std::string_view line);
bool is_fixed_heading(const Heading& heading);
/// The names of OSKAR's columns in a row of this length.
Heading fixed_heading(std::size_t fields);
/// Whether a row starts with hours, minutes and seconds and then degrees, minutes and seconds, and so is not OSKAR's.
bool has_sexagesimal_start(const Fields& fields);

// These throw InputError for a format that is not read, naming it and the way to convert it.

void refuse_folder(const std::filesystem::path& path);
void refuse_markup(const std::filesystem::path& path, std::string_view start);
/// Under a heading that names its columns, a table is refused only if it is SAGECal's.
void refuse_other_lists(const std::filesystem::path& path, bool is_headed);

bool is_casa_component_list(const std::filesystem::path& path);

inline constexpr std::string_view sagecal_refusal =
    "looks like a SAGECal sky model, whose sizes and angles differ from Tigger's; save it for makesourcedb, with "
    "SAGECal's convert_skymodel.py or PyBDSF's format bbs. If it is Tigger's, give it a '#format:' line";

}  // namespace sky
}  // namespace fringekit::detail
