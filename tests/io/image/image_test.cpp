#include "fringekit/io/image.hpp"

#include <cairo.h>
#include <sys/resource.h>

#include <bit>
#include <cmath>
#include <csignal>
#include <numeric>
#include <thread>

#include "fringekit/core/constants.hpp"
#include "io/plot/graticule.hpp"
#include "io/plot/image_plot.hpp"
#include "io/scratch.hpp"

namespace fringekit::test {
namespace {

using detail::Colour;
using testing::HasSubstr;

constexpr double degree = pi / 180;
constexpr Colour hottest{255, 252, 214};

SkyImage blank_image(std::int64_t width, std::int64_t height) {
  SkyImage image;
  image.width = width;
  image.height = height;
  image.pixel_rad = degree / 1000;
  image.centre = {-30 * degree, -45 * degree};
  image.frequency_hz = 1.4e9;
  image.bandwidth_hz = 1e7;
  image.start = {2460370.5, 0.25};
  image.pixels.resize(width * height);
  return image;
}

detail::Canvas picture_of(const SkyImage& image) {
  const auto read_row = [&](std::int64_t row) {
    const auto first = image.pixels.begin() + row * image.width;
    return std::vector<double>(first, first + image.width);
  };
  return detail::plot_images({{&image, read_row}});
}

// Reads FITS by the standard, without the library that wrote it.
struct Fits {
  explicit Fits(const std::filesystem::path& path) : bytes(bytes_of(path)) {}

  std::size_t find(std::string key) const {
    key.resize(8, ' ');
    std::size_t card = 0;
    while (bytes.compare(card, 8, key) != 0) card += 80;
    return card;
  }
  std::string text(const std::string& key) const { return bytes.substr(find(key) + 8, 72); }
  double number(const std::string& key) const { return std::stod(text(key).substr(2)); }
  double pixel(std::size_t index) const {
    const std::size_t width = number("BITPIX") == -64 ? 8 : 4;
    const std::size_t first = (find("END") / 2880 + 1) * 2880 + index * width;
    std::uint64_t bits = 0;
    for (std::size_t k = 0; k < width; ++k) bits = bits << 8 | static_cast<unsigned char>(bytes.at(first + k));
    return width == 8 ? std::bit_cast<double>(bits) : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  }

  std::string bytes;
};

struct ImageFiles : ScratchTest {
  // CFITSIO would take the brackets for an extension's name.
  const std::filesystem::path fits = folder / "a [1].fits";
  const std::filesystem::path png = folder / "a.png";
};

TEST_F(ImageFiles, FitsHoldsThePixelsAndTheirCoordinates) {
  SkyImage image = blank_image(6, 4);
  image.pixels[7] = 0.1;
  for (const FloatWidth precision : {FloatWidth::single_precision, FloatWidth::double_precision}) {
    image.precision = precision;
    ImageWriter(fits, std::nullopt, true).write(image);
    const Fits file(fits);
    EXPECT_EQ(file.pixel(7), precision == FloatWidth::double_precision ? 0.1 : 0.1F);
    EXPECT_EQ(file.number("NAXIS1"), 6);
    EXPECT_EQ(file.number("CRPIX1"), 4);
    EXPECT_EQ(file.number("CRPIX2"), 3);
    EXPECT_DOUBLE_EQ(file.number("CRVAL1"), 330);
    EXPECT_DOUBLE_EQ(file.number("CDELT1"), -0.001);
    EXPECT_EQ(file.number("MJD-OBS"), 60370.25);
    EXPECT_THAT(file.text("DATE-OBS"), HasSubstr("2024-03-01T06:00:00"));
  }
}

TEST_F(ImageFiles, ACubeHasItsAxesAndBeamsAndAPsfBesideIt) {
  SkyImage image = blank_image(2, 2);
  image.channels = 3;
  image.stokes = {Correlation::q, Correlation::v};
  image.beams = {{}, {2 * degree, degree, -30 * degree}, {degree, degree, 0}};
  image.pixels.assign(24, std::nan(""));
  image.pixels[5] = 4;
  image.pixels[23] = 7;
  ImageWriter(fits, png, false, folder / "psf.fits").write(image, blank_image(6, 4));
  const Fits file(fits);
  EXPECT_EQ(file.pixel(23), 7);
  EXPECT_EQ(file.number("NAXIS3"), 3);
  EXPECT_EQ(file.number("CRVAL4"), 2);
  EXPECT_EQ(file.number("CDELT4"), 2);
  EXPECT_DOUBLE_EQ(file.number("BMAJ"), 2);
  EXPECT_DOUBLE_EQ(file.number("BPA"), -30);
  EXPECT_THAT(file.text("EXTNAME"), HasSubstr("BEAMS"));
  EXPECT_EQ(Fits(folder / "psf.fits").number("NAXIS1"), 6);

  const detail::Box area = detail::plot_area(image);
  EXPECT_EQ(picture_of(image).at(area.left + 3, area.top + 3), (Colour{128, 128, 128}));
  EXPECT_NE(picture_of(image).at(area.right() - 3, area.bottom() - 3), (Colour{128, 128, 128}));
  image.stokes = {Correlation::v, Correlation::q};
  EXPECT_THAT(refusal([&] { ImageWriter(fits, png, true).write(image); }), HasSubstr("evenly spaced"));
}

TEST_F(ImageFiles, TextInAHeaderStaysText) {
  SkyImage image = blank_image(2, 2);
  image.telescope = "O'Neil / ø\nEND";
  image.history = {"first\nEND"};
  ImageWriter(fits, png, false).write(image);
  const Fits file(fits);
  EXPECT_THAT(file.text("TELESCOP"), HasSubstr("'O''Neil / ???END'"));
  EXPECT_EQ(file.bytes.substr(file.find("HISTORY") + 80, 12), "HISTORY END ");
  EXPECT_GE(file.find("END"), file.find("HISTORY") + 160);
}

TEST_F(ImageFiles, RowsInAnyOrderGiveTheSameFilesAsAWholeCube) {
  SkyImage cube = blank_image(5, 4);
  cube.channels = 3;
  cube.stokes = {Correlation::i, Correlation::q};
  cube.pixels.clear();
  SkyImage whole = cube;
  whole.beams = {{}, {2 * degree, degree, 0}, {}};
  whole.pixels.resize(120);
  std::iota(whole.pixels.begin(), whole.pixels.end(), 0.5);
  std::fill_n(whole.pixels.begin(), 20, std::nan(""));
  ImageWriter(folder / "whole.fits", folder / "whole.png", false).write(whole);

  ImageWriter writer(fits, png, false, folder / "psf.fits");
  writer.begin({cube, cube});
  std::thread([&] {
    const std::vector<float> values(whole.pixels.begin(), whole.pixels.end());
    writer.write({}, std::vector<double>(20, 1e6));  // The last values count, in the picture too.
    for (const std::int64_t strip : {11, 2, 8, 0, 5, 3, 9, 1, 7, 10, 4, 6}) {
      for (const ImageProduct product : {ImageProduct::image, ImageProduct::psf}) {
        writer.write({product, strip / 6, strip / 2 % 3, strip % 2 * 2}, std::span(values).subspan(strip * 10, 10));
      }
    }
  }).join();
  EXPECT_FALSE(exists(fits));
  cube.beams = whole.beams;
  writer.finish({cube, cube});
  for (std::size_t k = 20; k < 120; ++k) EXPECT_EQ(Fits(fits).pixel(k), static_cast<double>(k) + 0.5);
  EXPECT_TRUE(bytes_of(fits) == bytes_of(folder / "whole.fits"));
  EXPECT_TRUE(bytes_of(fits) == bytes_of(folder / "psf.fits"));
  EXPECT_TRUE(bytes_of(png) == bytes_of(folder / "whole.png"));
}

TEST_F(ImageFiles, TheHeaderHasRoomForTheLastLinesWhateverItsLength) {
  for (std::size_t lines = 0; lines < 36; ++lines) {
    for (const std::size_t more : {0, 20}) {
      SkyImage image = blank_image(1, 1);
      image.history.assign(lines, "early");
      ImageWriter writer(folder / "b.fits", std::nullopt, false);
      writer.begin({image});
      writer.write({}, std::vector<float>{3});
      image.history.resize(lines + more, "late");
      image.beams = {{degree, degree, 0}};
      writer.finish({image});
      const Fits file(folder / "b.fits");
      EXPECT_EQ(file.pixel(0), 3) << lines;
      EXPECT_EQ(file.bytes.size(), (file.find("END") / 2880 + 2) * 2880);
      EXPECT_EQ(file.bytes.find("HISTORY late") < file.find("END"), more > 0);
      remove(folder / "b.fits");
    }
  }
}

TEST_F(ImageFiles, AFaultAmongTheRowsLeavesNothingBehind) {
  const SkyImage image = blank_image(100, 100);
  const auto fault = [&](const std::function<void(ImageWriter&)>& steps) {
    ImageWriter writer(fits, png, false);
    writer.begin({image});
    std::string said = refusal<std::exception>([&] { steps(writer); });
    EXPECT_EQ(files_in_folder(), 0) << said;
    return said;
  };
  const auto write_all = [&](ImageWriter& writer) { writer.write({}, image.pixels); };
  const auto finish_as = [&](const SkyImage& last) {
    return fault([&](ImageWriter& writer) {
      write_all(writer);
      writer.finish({last});
    });
  };
  for (const PixelRows place : {PixelRows{.stokes = 1}, PixelRows{.channel = -1}, PixelRows{.first_y = 1}}) {
    EXPECT_THAT(fault([&](ImageWriter& writer) { writer.write(place, image.pixels); }), HasSubstr("not whole rows"));
  }
  EXPECT_THAT(fault([&](ImageWriter& writer) { writer.finish({image}); }), HasSubstr("100 of its rows"));
  EXPECT_THAT(finish_as(blank_image(50, 200)), HasSubstr("shape"));
  SkyImage wordy = image;
  wordy.history.assign(70, "late");
  EXPECT_THAT(finish_as(wordy), HasSubstr("history has grown"));

  // A limit on the size of files stands in for a full disk.
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{20'000, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string said = fault(write_all);
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_EQ(said, fits.string() + ": cannot be written: File too large");
}

TEST_F(ImageFiles, ThePictureKeepsOneBrightPixelInItsPlace) {
  SkyImage image = blank_image(2048, 1024);
  image.pixels[(1023 - 200) * 2048 + 600] = 3;
  ImageWriter(fits, png, false).write(image);
  const std::unique_ptr<cairo_surface_t, decltype(&cairo_surface_destroy)> file(
      cairo_image_surface_create_from_png(png.c_str()), cairo_surface_destroy);
  ASSERT_EQ(cairo_surface_status(file.get()), CAIRO_STATUS_SUCCESS);
  const detail::Box area = detail::plot_area(image);
  const auto at = [&](int x, int y) {
    const unsigned char* pixel = cairo_image_surface_get_data(file.get()) +
                                 (area.top + y) * cairo_image_surface_get_stride(file.get()) + 4 * (area.left + x);
    return Colour{pixel[2], pixel[1], pixel[0]};
  };
  EXPECT_EQ(at(300, 100), hottest);
  EXPECT_LT(at(300, 102)[0], 64);
  EXPECT_EQ(at(area.width + 30, 0), hottest) << "the top of the colour scale";
}

TEST_F(ImageFiles, BlankImagesPolesAndHorizonsAreDrawn) {
  for (const double value : {0.0, -1.0, std::nan("")}) {
    SkyImage image = blank_image(8, 1);
    image.pixels.assign(8, value);
    image.centre.dec_rad = value == 0 ? pi / 2 : 0;
    image.pixel_rad = value < 0 ? 0.3 : 1e-10;
    const detail::Box area = detail::plot_area(image);
    const Colour expected = std::isnan(value) ? Colour{128, 128, 128} : Colour{4, 6, 22};
    EXPECT_EQ(picture_of(image).at(area.left + 3, area.top + 3), expected) << value;
  }
}

// Returns the pixels of a canvas of 400 by 100 that has a title.
std::vector<Colour> titled(std::string_view title) {
  detail::Canvas canvas(400, 100);
  canvas.titles({10, 100, 1, 1}, title, "");
  std::vector<Colour> pixels(400 * 100);
  for (int k = 0; k < std::ssize(pixels); ++k) pixels[k] = canvas.at(k % 400, k / 400);
  return pixels;
}

TEST(Canvas, EveryByteOfANameLeavesAMark) {
  const std::vector<Colour> unknown = titled("a?b");
  EXPECT_NE(unknown, titled("ab"));
  for (int byte = 0; byte < 256; ++byte) {
    const std::vector<Colour> drawn = titled(std::string{'a', static_cast<char>(byte), 'b'});
    EXPECT_EQ(drawn == unknown, byte < ' ' || byte > '~' || byte == '?') << byte;
    EXPECT_EQ(drawn == titled("a b"), byte == ' ') << byte;
  }
  EXPECT_TRUE(titled("Ondřejov 天\xE5") == titled("Ond?ejov ??"));
  for (const char* sign : {"a°b", "a′b", "a″b", "a−b", "a×b"}) EXPECT_FALSE(titled(sign) == unknown) << sign;
}

TEST(Canvas, TheEndOfALongTitleStaysInThePicture) {
  const std::string start(40, 'W');
  EXPECT_FALSE(titled(start + "1") == titled(start + "2"));
  EXPECT_EQ(detail::shortened("abcd", 3), "abc...");
  EXPECT_EQ(detail::shortened("abc", 3), "abc");
}

TEST(Graticule, LabelsRoundValuesThroughZeroWithEastToTheLeft) {
  SkyImage image = blank_image(1000, 1000);
  image.centre = {0, 0};
  const detail::Graticule graticule = detail::make_graticule(image, 1000, 1000);
  const auto position = [](const std::vector<detail::Tick>& ticks, const std::string& label) {
    for (const detail::Tick& tick : ticks) {
      if (tick.label == label) return tick.position;
    }
    return -1;
  };
  EXPECT_EQ(position(graticule.ra_ticks, "0h01m"), 250);
  EXPECT_EQ(position(graticule.ra_ticks, "23h59m"), 750);
  EXPECT_EQ(position(graticule.dec_ticks, "+0°10′"), 332);
  EXPECT_EQ(position(graticule.dec_ticks, "−0°20′"), 832);
}

TEST_F(ImageFiles, AFaultLeavesNothingBehind) {
  EXPECT_THAT(refusal([&] { ImageWriter(fits, folder / "none" / "a.png", false); }), HasSubstr("cannot be written"));
  EXPECT_THAT(refusal([&] { ImageWriter(fits, fits, false); }), HasSubstr("both"));
  SkyImage image = blank_image(2, 2);
  image.pixels.pop_back();
  EXPECT_THAT(refusal<ShapeError>([&] { ImageWriter(fits, png, false).write(image); }), HasSubstr("has 3 values"));
  EXPECT_EQ(files_in_folder(), 0);
  std::ofstream(png) << "old";
  EXPECT_THAT(refusal([&] { ImageWriter(fits, png, false); }), HasSubstr("a.png: already exists"));
  EXPECT_EQ(bytes_of(png), "old");
}

}  // namespace
}  // namespace fringekit::test
