#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace fringekit::cli {

/// Throws InputError if `output` is one of `inputs`.
void require_no_input(const std::filesystem::path& output, const std::vector<std::filesystem::path>& inputs);

/// Throws InputError if `output` is one of `inputs` under any name, or does not end in `ending`.
/// From here on, a signal that ends the program first removes what has been written of it.
void claim_output(const std::filesystem::path& output, std::string_view ending,
                  const std::vector<std::filesystem::path>& inputs);

/// Throws InputError if the disk of `output` has less room.
void require_room(const std::filesystem::path& output, double bytes);

}  // namespace fringekit::cli
