#include <fmt/format.h>

#include "fringekit/core/error.hpp"
#include "fringekit/io/image.hpp"
#include "io/files/staged_file.hpp"
#include "io/fits/image_file.hpp"
#include "io/fits/stokes_axis.hpp"
#include "io/plot/plot.hpp"

namespace fringekit {
namespace {

void require_writable(const SkyImage& image) {
  const std::int64_t planes = image.channels * std::ssize(image.stokes);
  if (image.width < 1 || image.height < 1 || planes < 1 ||
      std::ssize(image.pixels) != planes * image.width * image.height) {
    throw ShapeError(fmt::format("an image of {} by {} by {} pixels has {} values", image.width, image.height, planes,
                                 image.pixels.size()));
  }
  if (!image.beams.empty() && std::ssize(image.beams) != image.channels) {
    throw ShapeError(fmt::format("an image of {} channels has {} beams", image.channels, image.beams.size()));
  }
  if (!(image.pixel_rad > 0)) {
    throw InputError(fmt::format("an image's pixels are {} rad; expected a positive size", image.pixel_rad));
  }
  if (image.stokes.size() == 1 && detail::stokes_label(image.stokes.front()).code != 0) return;
  const auto code = [&](std::size_t plane) { return static_cast<int>(image.stokes[plane]); };
  for (std::size_t plane = 0; plane < image.stokes.size(); ++plane) {
    const bool even = plane == 0 || (code(1) > code(0) && code(plane) - code(plane - 1) == code(1) - code(0));
    if (image.stokes[plane] < Correlation::i || !even) {
      throw InputError("an image's Stokes parameters must be evenly spaced among I, Q, U and V");
    }
  }
}

}  // namespace

struct ImageWriter::Files {
  Files(const std::filesystem::path& fits_path, bool overwrite) : fits(fits_path, overwrite) {}

  detail::StagedFile fits;
  std::optional<detail::StagedFile> png;
  std::optional<detail::StagedFile> psf;
};

ImageWriter::ImageWriter(const std::filesystem::path& fits, const std::optional<std::filesystem::path>& png,
                         bool overwrite, const std::optional<std::filesystem::path>& psf)
    : files_(std::make_unique<Files>(fits, overwrite)) {
  const auto require_apart = [](const detail::StagedFile& a, const detail::StagedFile& b, const char* both) {
    if (a.target().filename() == b.target().filename() &&
        equivalent(detail::folder_of(a.target()), detail::folder_of(b.target()))) {
      throw InputError(fmt::format("{}: is named for both {}", b.target().string(), both));
    }
  };
  if (png) require_apart(files_->fits, files_->png.emplace(*png, overwrite), "the FITS file and the picture");
  if (psf) require_apart(files_->fits, files_->psf.emplace(*psf, overwrite), "the image and its PSF");
  if (files_->png && files_->psf) require_apart(*files_->png, *files_->psf, "the picture and the PSF");
}

ImageWriter::~ImageWriter() = default;
ImageWriter::ImageWriter(ImageWriter&&) noexcept = default;
ImageWriter& ImageWriter::operator=(ImageWriter&&) noexcept = default;

void ImageWriter::write(const SkyImage& image, const std::optional<SkyImage>& psf) {
  if (!files_) throw Error("an ImageWriter writes one image");
  require_writable(image);
  if (files_->psf && !psf) throw InputError("an ImageWriter that has a path for the PSF was given none");
  if (psf) require_writable(*psf);
  const std::unique_ptr<Files> files = std::move(files_);
  detail::write_fits(files->fits, image);
  if (files->psf && psf) detail::write_fits(*files->psf, *psf);
  if (files->png) detail::plot_image(image).write_png(*files->png);
  std::vector<detail::StagedFile*> whole;
  if (files->psf) whole.push_back(&*files->psf);
  if (files->png) whole.push_back(&*files->png);
  // Last, so that where the image is there, so are the others.
  whole.push_back(&files->fits);
  detail::StagedFile::commit_together(whole);
}

}  // namespace fringekit
