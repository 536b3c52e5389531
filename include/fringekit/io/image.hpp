#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include "fringekit/model/image.hpp"

namespace fringekit {

/// Writes an image as FITS and, if asked, as a labelled picture and with its point-spread function.
/// Make it before the image, so that a bad path fails early. No file appears until all are whole, and a call that
/// throws removes what was written. Any thread may call it, but only one at a time.
class ImageWriter : public ImageSink {
 public:
  /// Throws InputError if a path cannot be written, or exists and `overwrite` is false.
  ImageWriter(const std::filesystem::path& fits, const std::optional<std::filesystem::path>& png, bool overwrite,
              const std::optional<std::filesystem::path>& psf = {});
  ~ImageWriter() override;
  ImageWriter(ImageWriter&&) noexcept;
  ImageWriter& operator=(ImageWriter&&) noexcept;

  /// Writes an image that is all in memory. `psf` is needed if it has a path.
  void write(const SkyImage& image, const std::optional<SkyImage>& psf = {});

  /// These write an image a few rows at a time, and keep no pixels in memory. Calling `begin` again starts afresh.
  /// The rows of one call lie in one plane, and the history may grow by 20 lines of 72 characters before `finish`.
  void begin(const SkyImage& image, const std::optional<SkyImage>& psf) override;
  void write(const PixelRows& place, std::span<const float> pixels) override;
  void write(const PixelRows& place, std::span<const double> pixels) override;
  void finish(const SkyImage& image, const std::optional<SkyImage>& psf) override;

 private:
  struct Files;
  std::unique_ptr<Files> take_files();

  std::unique_ptr<Files> files_;
};

}  // namespace fringekit
