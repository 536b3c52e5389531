// Damaged copies of good files must be read into finite numbers or refused with an InputError, and nothing else.
// This finds most under the sanitizers. With --gtest_shuffle and --gtest_repeat, each round makes new copies.

#include <algorithm>
#include <random>

#include "fringekit/io/layout.hpp"
#include "io/sky/fixture.hpp"

namespace fringekit::test {
namespace {

class Mutation : public SkyTest {
 protected:
  template <class Read>
  void try_copies_of(const std::string& text, const Read& read_file) {
    constexpr int copies = 100;
    read_file(write("good.txt", text));
    int refused = 0;
    for (int copy = 0; copy < copies; ++copy) {
      std::string damaged = text;
      for (std::size_t changes = 1 + below(3); changes > 0; --changes) damage(damaged);
      SCOPED_TRACE(damaged);
      const std::string message = refusal([&] { read_file(write("damaged.txt", damaged)); });
      if (message == "(accepted)") continue;
      ++refused;
      EXPECT_THAT(message, HasSubstr("damaged.txt"));
      EXPECT_EQ(message.find('\n'), std::string::npos);
    }
    EXPECT_GT(refused, 0);
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  void damage(std::string& text) {
    static const std::vector<std::string> pieces{"",  ",", " ", "\t", ";",    "\n",     "[",      "]",   "\"",  "'",
                                                 "#", "=", "-", ":",  "e308", "1e-320", "-1e308", "nan", "deg", "0"};
    const std::size_t at = below(text.size() + 1);
    const std::string piece =
        below(4) > 0 ? pieces[below(pieces.size())] : text.substr(below(text.size() + 1), below(30));
    text.replace(at, below(4), piece);
  }

  std::mt19937 random_{GTEST_FLAG_GET(shuffle) ? static_cast<unsigned>(testing::UnitTest::GetInstance()->random_seed())
                                               : 1U};
};

void read_finite_sky(const std::filesystem::path& path) {
  for (const Source& source : read_sky(path).sources) {
    const Ellipse& shape = source.shape;
    EXPECT_LE(std::abs(source.direction.dec_rad), pi / 2);
    EXPECT_TRUE(shape.major_rad >= 0 && shape.major_rad <= pi && shape.minor_rad >= 0 && shape.minor_rad <= pi);
    EXPECT_TRUE(std::isfinite(source.direction.ra_rad) && std::isfinite(shape.position_angle_rad));
    EXPECT_TRUE(std::ranges::all_of(source.stokes_jy, [](double part) { return std::isfinite(part); }));
    EXPECT_NO_THROW(flux_at(source, 1.5e8));
  }
}

TEST_F(Mutation, OfASky) {
  for (const char* text :
       {"Format = Name, Type, Patch, Ra, Dec, I, SpectralIndex='[1, 2]', ReferenceFrequency='1e9', MajorAxis\n"
        ", , p, 1:2:3, 4.5.6\na, GAUSSIAN, p, 19h39m25s, -63.42.45.6, 2, [-0.3, 1], , 60 # note\nb,POINT,,1,1deg,3\n",
        "# (RaD DecD I ref_freq freq_inc line_width rm pol_frac pol_ang) = format\n"
        "20 -30 [1, 2, 3] 1e8 1e6 0 2 0.1 30\n20 -30 [1, 2] [1e8, 2e8] 0 [1e6, 2e6] 2 [0.1, 0.2] 30\n",
        "# ra dec I\n20 -30 1\n20,-30.5,3,2,2,0,1e8,-0.7,1.5,600,50,45\n20 -30 3 0 0 0 1e8 -0.7 60 10 30\n",
        "#format: name ra_h ra_m dec_d i pol_frac pol_pa_d rm emaj_s emin_s freq0 spi spi2 tags...\n"
        "A 19 39 -63 15 10% 20 3 60 10 1e9 -0.1 -0.6 +dE\nB 4 8 -0.5 1\n",
        "a:\n- ra: 10\n  dec: -27\n  comp_type: !gaussian {maj: 20, min: 10, pa: 75}\n  flux_type:\n"
        "    list: [{freq: 1e8, i: 1, q: 2}, {freq: 2e8, i: -3}]\n"
        "- {ra: 1, dec: 2, comp_type: point, flux_type: {power_law: {si: 1, fd: {freq: 1e8, i: 2}}}}\n"}) {
    try_copies_of(text, read_finite_sky);
  }
}

TEST_F(Mutation, OfALayout) {
  const auto read_finite_layout = [](const std::filesystem::path& path) {
    for (const Antenna& antenna : read_layout(path, {Geodetic{0.374, -0.536, 1050}, std::nullopt}).antennas) {
      EXPECT_TRUE(std::ranges::all_of(antenna.itrf_m, [](double part) { return std::isfinite(part); }));
    }
  };
  try_copies_of("name, east, north, up, diameter\nA0, 0, 0, 0, 13.5\nA1, 120, -35.5, 0.4, 15\n", read_finite_layout);
  try_copies_of("5109243.2 2006797.9 -3239112.7 13.5 A0 ALT-AZ\n5109256.6 2006813.2 -3239082.1 13.5 A1 X-Y\n",
                read_finite_layout);
}

}  // namespace
}  // namespace fringekit::test
