#include <fmt/format.h>

#include <utility>

#include "fringekit/core/error.hpp"
#include "fringekit/io/image.hpp"
#include "io/files/staged_file.hpp"
#include "io/fits/image_file.hpp"
#include "io/fits/stokes_axis.hpp"
#include "io/plot/image_plot.hpp"

namespace fringekit {
namespace {

std::int64_t plane_count(const SkyImage& image) { return image.channels * std::ssize(image.stokes); }

void require_writable(const SkyImage& image) {
  if (image.width < 1 || image.height < 1 || plane_count(image) < 1) {
    throw ShapeError(
        fmt::format("an image of {} by {} by {} pixels is empty", image.width, image.height, plane_count(image)));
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

// The FITS file of an image or of its PSF.
class FitsOutput {
 public:
  FitsOutput(const std::filesystem::path& path, bool overwrite) : staged(path, overwrite) {}

  void begin(const SkyImage& image) {
    require_writable(image);
    layout_ = layout_of(image);
    file.emplace(staged, image);
  }

  template <class Real>
  void write(const PixelRows& place, std::span<const Real> pixels) {
    if (!file) throw Error("an ImageWriter was given pixels before `begin`");
    const std::int64_t rows = std::ssize(pixels) / layout_.width;
    if (rows * layout_.width != std::ssize(pixels) || place.first_y < 0 || place.first_y > layout_.height - rows ||
        place.channel < 0 || place.channel >= layout_.channels || place.stokes < 0 || place.stokes >= layout_.stokes) {
      throw ShapeError(fmt::format("{} values from row {} of channel {} and Stokes plane {} are not whole rows of {}",
                                   pixels.size(), place.first_y, place.channel, place.stokes,
                                   staged.target().string()));
    }
    file->write_rows((place.stokes * layout_.channels + place.channel) * layout_.height + place.first_y, pixels);
  }

  void write_all(const SkyImage& image) {
    if (std::ssize(image.pixels) != plane_count(image) * image.width * image.height) {
      throw ShapeError(fmt::format("an image of {} by {} by {} pixels has {} values", image.width, image.height,
                                   plane_count(image), image.pixels.size()));
    }
    file->write_rows<double>(0, image.pixels);
  }

  void finish(const SkyImage& image) {
    require_writable(image);
    if (layout_of(image) != layout_) throw ShapeError("`finish` must be given the shape and precision of `begin`");
    file->finish(image);
  }

  detail::StagedFile staged;
  std::optional<detail::FitsImageFile> file;

 private:
  struct Layout {
    std::int64_t width, height, channels, stokes;
    FloatWidth precision;
    bool operator==(const Layout&) const = default;
  };

  static Layout layout_of(const SkyImage& image) {
    return {image.width, image.height, image.channels, std::ssize(image.stokes), image.precision};
  }

  Layout layout_{};
};

const SkyImage& required(const std::optional<SkyImage>& psf) {
  if (!psf) throw InputError("an ImageWriter that has a path for the PSF was given none");
  return *psf;
}

}  // namespace

struct ImageWriter::Files {
  Files(const std::filesystem::path& fits_path, bool overwrite) : image(fits_path, overwrite) {}

  template <class Real>
  void write(const PixelRows& place, std::span<const Real> pixels) {
    if (!place.of_psf) return image.write(place, pixels);
    if (psf) psf->write(place, pixels);
  }

  FitsOutput image;
  std::optional<FitsOutput> psf;
  std::optional<detail::StagedFile> png;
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
  if (png) require_apart(files_->image.staged, files_->png.emplace(*png, overwrite), "the FITS file and the picture");
  if (psf) require_apart(files_->image.staged, files_->psf.emplace(*psf, overwrite).staged, "the image and its PSF");
  if (files_->png && files_->psf) require_apart(*files_->png, files_->psf->staged, "the picture and the PSF");
}

ImageWriter::~ImageWriter() = default;
ImageWriter::ImageWriter(ImageWriter&&) noexcept = default;
ImageWriter& ImageWriter::operator=(ImageWriter&&) noexcept = default;

// Each call takes the files and gives them back only if it succeeds, so that a failure removes them at once.
std::unique_ptr<ImageWriter::Files> ImageWriter::take_files() {
  if (!files_) throw Error("an ImageWriter writes one image, and nothing after a failure");
  return std::move(files_);
}

void ImageWriter::write(const SkyImage& image, const std::optional<SkyImage>& psf) {
  begin(image, psf);
  std::unique_ptr<Files> files = take_files();
  files->image.write_all(image);
  if (files->psf) files->psf->write_all(required(psf));
  files_ = std::move(files);
  finish(image, psf);
}

void ImageWriter::begin(const SkyImage& image, const std::optional<SkyImage>& psf) {
  std::unique_ptr<Files> files = take_files();
  files->image.begin(image);
  if (files->psf) files->psf->begin(required(psf));
  files_ = std::move(files);
}

void ImageWriter::write(const PixelRows& place, std::span<const float> pixels) {
  std::unique_ptr<Files> files = take_files();
  files->write(place, pixels);
  files_ = std::move(files);
}

void ImageWriter::write(const PixelRows& place, std::span<const double> pixels) {
  std::unique_ptr<Files> files = take_files();
  files->write(place, pixels);
  files_ = std::move(files);
}

void ImageWriter::finish(const SkyImage& image, const std::optional<SkyImage>& psf) {
  const std::unique_ptr<Files> files = take_files();
  files->image.finish(image);
  std::vector<detail::StagedFile*> whole;
  if (files->psf) {
    files->psf->finish(required(psf));
    files->psf->file.reset();
    whole.push_back(&files->psf->staged);
  }
  if (files->png) {
    // Reading the plane back takes little memory, and gives the last value of a pixel that came twice.
    detail::plot_image(image, [&](std::int64_t row) {
      return files->image.file->read_row(row);
    }).write_png(*files->png);
    whole.push_back(&*files->png);
  }
  files->image.file.reset();
  // The image is committed last, so that whoever finds it also finds the others.
  whole.push_back(&files->image.staged);
  detail::StagedFile::commit_together(whole);
}

}  // namespace fringekit
