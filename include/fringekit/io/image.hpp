#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "fringekit/model/image.hpp"

namespace fringekit {

/// Where a set of images goes. Whatever has a path must be in the set.
struct ImagePaths {
  std::filesystem::path image;
  /// A labelled picture of the image, with the residual beside it if the set has one.
  std::optional<std::filesystem::path> png{};
  std::optional<std::filesystem::path> psf{};
  std::optional<std::filesystem::path> dirty{};
  std::optional<std::filesystem::path> model{};
  std::optional<std::filesystem::path> residual{};
  std::optional<std::filesystem::path> primary_beam{};
  std::optional<std::filesystem::path> sources{};  ///< A list in the format of WSClean and DP3.
};

/// Writes an image as FITS, and what is asked for beside it.
/// Make it before the image, so that a bad path fails early. No file appears until all are whole, and a call that
/// throws removes what was written. Any thread may call it, but only one at a time.
class ImageWriter : public ImageSink {
 public:
  /// Throws InputError if a path cannot be written, or exists and `overwrite` is false.
  ImageWriter(const ImagePaths& paths, bool overwrite);
  ImageWriter(const std::filesystem::path& fits, const std::optional<std::filesystem::path>& png, bool overwrite,
              const std::optional<std::filesystem::path>& psf = {})
      : ImageWriter(ImagePaths{fits, png, psf}, overwrite) {}
  ~ImageWriter() override;
  ImageWriter(ImageWriter&&) noexcept;
  ImageWriter& operator=(ImageWriter&&) noexcept;

  /// These write images that are all in memory.
  void write(const ImageSet& images);
  void write(const SkyImage& image, const std::optional<SkyImage>& psf = {});

  /// These write an image a few rows at a time, and keep no pixels in memory. Calling `begin` again starts afresh.
  /// The rows of one call lie in one plane, and the history may grow by 20 lines of 72 characters before `finish`.
  void begin(const ImageSet& images) override;
  void write(const PixelRows& place, std::span<const float> pixels) override;
  void write(const PixelRows& place, std::span<const double> pixels) override;
  void finish(const ImageSet& images) override;

 private:
  struct Files;
  std::unique_ptr<Files> take_files();

  std::unique_ptr<Files> files_;
};

namespace detail {

/// Returns the cards of the primary header that an ImageWriter gives this image, without END.
std::string fits_header(const SkyImage& image);

}  // namespace detail
}  // namespace fringekit
