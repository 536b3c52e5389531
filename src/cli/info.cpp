#include <cstdio>

#include "cli/commands.hpp"
#include "cli/outputs.hpp"
#include "fringekit/io/describe.hpp"

namespace fringekit::cli {

void run(const InfoCommand& command) {
  if (command.png) claim_output(*command.png, ".png", {command.path});
  const FileDescription description = describe_file(command.path, command.png, command.overwrite);
  const std::string& text = command.json ? description.json : description.text;
  std::fwrite(text.data(), 1, text.size(), stdout);
}

}  // namespace fringekit::cli
