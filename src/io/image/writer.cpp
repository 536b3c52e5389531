#include <fmt/format.h>

#include "fringekit/core/error.hpp"
#include "fringekit/io/image.hpp"
#include "io/image/fits.hpp"
#include "io/image/plot.hpp"
#include "io/staged_file.hpp"

namespace fringekit {

struct ImageWriter::Files {
  Files(const std::filesystem::path& fits_path, bool overwrite) : fits(fits_path, overwrite) {}

  detail::StagedFile fits;
  std::optional<detail::StagedFile> png;
};

ImageWriter::ImageWriter(const std::filesystem::path& fits, const std::optional<std::filesystem::path>& png,
                         bool overwrite)
    : files_(std::make_unique<Files>(fits, overwrite)) {
  if (!png) return;
  files_->png.emplace(*png, overwrite);
  if (std::filesystem::equivalent(files_->fits.path(), files_->png->path())) {
    throw InputError(fmt::format("{}: is named for both the FITS file and the picture", png->string()));
  }
}

ImageWriter::~ImageWriter() = default;
ImageWriter::ImageWriter(ImageWriter&&) noexcept = default;
ImageWriter& ImageWriter::operator=(ImageWriter&&) noexcept = default;

void ImageWriter::write(const SkyImage& image) {
  if (!files_) throw Error("an ImageWriter writes one image");
  if (image.width < 1 || image.height < 1 || std::ssize(image.pixels) != image.width * image.height) {
    throw ShapeError(
        fmt::format("an image of {} by {} pixels has {} values", image.width, image.height, image.pixels.size()));
  }
  if (!(image.pixel_rad > 0)) {
    throw InputError(fmt::format("an image's pixels are {} rad; expected a positive size", image.pixel_rad));
  }
  const std::unique_ptr<Files> files = std::move(files_);
  detail::write_fits(files->fits, image);
  if (files->png) detail::plot_image(image).write_png(*files->png);
  files->fits.commit();
  if (files->png) files->png->commit();
}

}  // namespace fringekit
