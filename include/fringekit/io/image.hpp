#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "fringekit/model/image.hpp"

namespace fringekit {

/// Writes an image as FITS, and as a labelled picture if asked. Make it before the image, so that a bad path fails
/// early.
class ImageWriter {
 public:
  /// Throws InputError if a path cannot be written, or exists and `overwrite` is false.
  ImageWriter(const std::filesystem::path& fits, const std::optional<std::filesystem::path>& png, bool overwrite);
  ~ImageWriter();
  ImageWriter(ImageWriter&&) noexcept;
  ImageWriter& operator=(ImageWriter&&) noexcept;

  /// Neither file appears until both are whole.
  void write(const SkyImage& image);

 private:
  struct Files;
  std::unique_ptr<Files> files_;
};

}  // namespace fringekit
