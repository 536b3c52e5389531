#include "cli/provenance.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>
#include <fstream>
#include <memory>
#include <new>

#include "fringekit/core/error.hpp"
#include "fringekit/pipeline/runtime.hpp"
#include "io/text/quantities.hpp"

namespace fringekit::cli {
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

}  // namespace

std::string sha256(std::string_view bytes) { return Digest().add(bytes).finish(); }

std::string back_end() {
  const BuildInfo build = build_info();
  if (build.threads == 0 || build.backend == "Serial") return build.backend;
  return fmt::format("{} ({})", build.backend, counted(build.threads, "thread"));
}

std::string made_by() {
  const BuildInfo build = build_info();
  // Wider vectors come with fused multiply-adds, which round differently.
  return fmt::format("fringekit {} on {}{}{}", build.version, build.backend, build.vectors.empty() ? "" : " with ",
                     build.vectors);
}

Provenance provenance_of(std::string_view settings, const std::vector<std::filesystem::path>& inputs) {
  Provenance provenance;
  Digest identity;
  identity.add(settings);
  for (const std::filesystem::path& path : inputs) {
    if (!is_regular_file(path)) continue;
    const std::string checksum = sha256_of_file(path);
    identity.add(checksum);
    provenance.checksums += fmt::format("{}  {}\n", checksum, path.string());
  }
  provenance.identity = identity.finish();
  return provenance;
}

void require_same_inputs(const Ranks& ranks, const Provenance& provenance) {
  std::string first = provenance.identity;
  ranks.broadcast(first);
  if (first != provenance.identity) {
    throw InputError(fmt::format("rank {} read other settings or files than rank 0; all need the same", ranks.rank()));
  }
}

}  // namespace fringekit::cli
