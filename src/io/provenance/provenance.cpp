#include "fringekit/io/provenance.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <map>
#include <memory>
#include <new>
#include <numeric>
#include <set>
#include <sstream>

#include "fringekit/core/error.hpp"
#include "fringekit/model/patches.hpp"
#include "io/files/checksum.hpp"
#include "model/sky_walk.hpp"

namespace fringekit {
namespace {

class Digest {
 public:
  Digest() {
    if (!context_ || EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) != 1) throw std::bad_alloc();
  }

  Digest& add(std::string_view bytes) {
    EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
    return *this;
  }

  std::string finish() {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
    EVP_DigestFinal_ex(context_.get(), bytes.data(), nullptr);
    return fmt::format("{:02x}", fmt::join(bytes, ""));
  }

 private:
  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

std::string sha256_of_file(const std::filesystem::path& path) {
  Digest digest;
  std::string piece(1 << 16, '\0');
  std::ifstream in(path, std::ios::binary);
  while (in.read(piece.data(), std::ssize(piece)).gcount() > 0) {
    digest.add(std::string_view(piece).substr(0, in.gcount()));
  }
  if (!in.eof()) throw InputError(path.string() + ": cannot be read");
  return digest.finish();
}

/// A column's history keeps each alias for every field and window.
constexpr std::size_t most_patches = 256;

std::uint64_t checksum_of_source(const Source& source) {
  const std::array numbers{source.direction.ra_rad, source.direction.dec_rad, source.stokes_jy[0],
                           source.stokes_jy[1],     source.stokes_jy[2],      source.stokes_jy[3]};
  return detail::Checksum().add({reinterpret_cast<const char*>(numbers.data()), sizeof numbers}).value;
}

/// Each patch with the sum of its sources' checksums. Unless `all` are wanted, it is empty if there are more than
/// `most_patches`.
std::map<std::string, std::uint64_t> patches_of(const Sky& sky, bool all) {
  std::map<std::string, std::uint64_t> patches;
  for (std::int64_t index = 0; index < sky.size(); ++index) {
    const Source source = sky.named(index);
    patches[patch_of(source)] += checksum_of_source(source);
    if (!all && patches.size() > most_patches) return {};
  }
  return patches;
}

}  // namespace

std::string detail::sha256(std::string_view bytes) { return Digest().add(bytes).finish(); }

Provenance provenance_of(std::string_view settings, const std::vector<std::filesystem::path>& inputs) {
  Provenance provenance;
  Digest identity;
  identity.add(settings);
  std::vector<std::string> checksums(inputs.size());
  detail::for_each_range(std::ssize(inputs), 1, [&](std::int64_t k, std::int64_t /*end*/) {
    if (is_regular_file(inputs[k])) checksums[k] = sha256_of_file(inputs[k]);
  });
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    if (checksums[k].empty()) continue;
    identity.add(checksums[k]);
    provenance.checksums += fmt::format("{}  {}\n", checksums[k], inputs[k].string());
  }
  provenance.identity = identity.finish();
  return provenance;
}

std::vector<std::string> detail::model_aliases(const std::vector<std::string>& model_files,
                                               const Provenance& provenance, const Sky& sky, bool some_patches) {
  std::set<std::string> checksums;
  std::istringstream lines(provenance.checksums);
  for (std::string checksum, path; std::getline(lines >> checksum >> std::ws, path);) {
    if (std::ranges::count(model_files, path) > 0) checksums.insert(checksum);
  }
  std::vector<std::string> aliases;
  const std::string files = fmt::format("files {}", fmt::join(checksums, " "));
  if (!checksums.empty()) {
    const std::map<std::string, std::uint64_t> patches = patches_of(sky, some_patches);
    if (!some_patches) aliases.push_back(files);
    std::string names;
    for (const auto& [patch, sum] : patches) {
      names += patch + ",";
      if (patches.size() > most_patches) continue;
      aliases.push_back(fmt::format("{} patch {}", files, patch));
      aliases.push_back(fmt::format("patch {} of sources {}", patch, sum));
    }
    if (patches.size() > most_patches) aliases.push_back(fmt::format("{} patches {}", files, names));
  }
  const auto add = [](std::uint64_t& sum, std::int64_t /*index*/, const Source& source) {
    sum += checksum_of_source(source);
  };
  const std::vector<std::uint64_t> sums = summarise_sources(sky, std::uint64_t{0}, add);
  if (!sums.empty()) aliases.push_back(fmt::format("sources {}", std::reduce(sums.begin(), sums.end())));
  return aliases;
}

}  // namespace fringekit
