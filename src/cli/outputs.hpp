#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace fringekit::cli {

/// Throws InputError if `output` is one of `inputs`, or a folder that holds one, by any path or link.
void require_no_input(const std::filesystem::path& output, const std::vector<std::filesystem::path>& inputs);

/// Throws InputError as `require_no_input` does, or if `output` does not end in `ending`.
/// From here on, a signal that ends the program first removes what has been written of it.
void claim_output(const std::filesystem::path& output, std::string_view ending,
                  const std::vector<std::filesystem::path>& inputs);

/// Removes what has been written of the claimed outputs. A signal handler may call it.
void remove_unfinished_outputs();

}  // namespace fringekit::cli
