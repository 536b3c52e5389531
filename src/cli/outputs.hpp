#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace fringekit::cli {

/// Throws InputError as `require_no_input` does, or if `output` does not end in `ending`.
/// From here on, a signal that ends the program first removes what has been written of it.
void claim_output(const std::filesystem::path& output, std::string_view ending,
                  const std::vector<std::filesystem::path>& inputs);

/// Removes what has been written of the claimed outputs. A signal handler may call it.
void remove_unfinished_outputs();

/// Raises the soft limit on open files, which is usually 1024. An observation may be in thousands of files, and each
/// keeps its lock or its columns open.
void allow_many_open_files();

}  // namespace fringekit::cli
