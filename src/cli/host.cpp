#include "cli/host.hpp"

namespace fringekit::cli {
namespace {

Host* living_host = nullptr;

}  // namespace

Host::Host() { living_host = this; }

Host::~Host() { living_host = nullptr; }

Host* host() { return living_host; }

}  // namespace fringekit::cli
