#pragma once

#include <filesystem>
#include <string_view>

namespace fringekit::test {

/// Gives `input` to the reader that its first line names: sky, layout, station, taper, sefd, pointing, quantity,
/// run.toml or run.ini. After a configuration, each line "@NAME" starts another file. They are written to `folder`,
/// which must be empty.
/// Lets the reader's InputError through, and throws std::logic_error if what it accepts is not sound.
void read_input(std::string_view input, const std::filesystem::path& folder);

}  // namespace fringekit::test
