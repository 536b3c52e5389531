#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "fringekit/model/image.hpp"

namespace fringekit {

/// Writes an image as FITS and, if asked, as a labelled picture and with its point-spread function.
/// Make it before the image, so that a bad path fails early.
class ImageWriter {
 public:
  /// Throws InputError if a path cannot be written, or exists and `overwrite` is false.
  ImageWriter(const std::filesystem::path& fits, const std::optional<std::filesystem::path>& png, bool overwrite,
              const std::optional<std::filesystem::path>& psf = {});
  ~ImageWriter();
  ImageWriter(ImageWriter&&) noexcept;
  ImageWriter& operator=(ImageWriter&&) noexcept;

  /// No file appears until all are whole. `psf` is needed if it has a path.
  void write(const SkyImage& image, const std::optional<SkyImage>& psf = {});

 private:
  struct Files;
  std::unique_ptr<Files> files_;
};

}  // namespace fringekit
