// Files that are long enough to be read in pieces, on several threads.

#include <fitsio.h>
#include <fmt/format.h>

#include <bit>
#include <random>

#include "fringekit/io/provenance.hpp"
#include "io/sky/fixture.hpp"
#include "io/text/fields.hpp"
#include "model/parallel.hpp"

namespace fringekit::test {
namespace {

constexpr int row_count = 40'000;
constexpr const char* format_line =
    "Format = Name, Type, Ra, Dec, I, SpectralIndex, ReferenceFrequency='1e8', MajorAxis";

using Lines = std::vector<std::string>;

class LargeSky : public SkyTest {
 protected:
  LargeSky() { detail::set_worker_threads(4); }
  ~LargeSky() override { detail::set_worker_threads(0); }

  /// Row k is on line k + 2, and has a flux of k + 1.
  static Lines component_list() {
    Lines lines{format_line};
    for (int k = 0; k < row_count; ++k) {
      lines.push_back(fmt::format("s{},POINT,{:.9f}deg,-45.00000000deg,{},[-0.{}],,", k, k * 1e-3, k + 1, k));
    }
    return lines;
  }

  /// Every row has 62 bytes, so that with two more a piece can start at any chosen place in a line.
  static Lines numbers(const std::string& heading) {
    Lines lines{heading};
    for (int k = 0; k < row_count; ++k) {
      lines.push_back(fmt::format("{:62}", fmt::format("{:.3f} -45 {} 0 0 0 1e8 -0.7", k * 1e-3, k + 1)));
    }
    return lines;
  }

  std::filesystem::path save(const Lines& lines, const char* ending = "\n", const char* name = "sky.txt") const {
    std::string text;
    for (const std::string& line : lines) text.append(line).append(ending);
    return write(name, text);
  }

  static void expect_every_row(const Sky& sky, const char* prefix, int first_number) {
    ASSERT_EQ(sky.arrays.size(), row_count);
    for (int k = 0; k < row_count; ++k) {
      const Source source = sky.named(k);
      ASSERT_EQ(source.stokes_jy[0], k + 1);
      ASSERT_NEAR(source.direction.ra_rad, k * 1e-3 * degree, 1e-14);
      ASSERT_EQ(source.name, fmt::format("{}{}", prefix, first_number + k));
    }
  }
};

TEST_F(LargeSky, HasEveryRowInOrderInAtMost48Bytes) {
  for (const char* ending : {"\n", "\r"}) {
    const Sky sky = read_sky_arrays({save(component_list(), ending)});
    expect_every_row(sky, "s", 0);
    EXPECT_LE(sky.arrays.bytes(), 48 * row_count);
  }
  for (const char* heading : {"# OSKAR", "ra_deg dec_deg I Q U V freq_Hz alpha"}) {
    const Sky sky = read_sky_arrays({save(numbers(heading))});
    expect_every_row(sky, "", 1);
    EXPECT_LE(sky.arrays.bytes(), 48 * row_count);
  }
}

TEST_F(LargeSky, MayBeCutAtEitherByteOfALineEnding) {
  for (const std::size_t shift : {0, 1, 2, 3, 63}) {
    Lines lines = numbers("# OSKAR");
    lines[2].append(shift, ' ');
    expect_every_row(read_sky_arrays({save(lines, "\r\n")}), "", 1);
    lines[row_count] += " x y";
    EXPECT_THAT(refusal([&] { read_sky(save(lines, "\r\n")); }), HasSubstr("line 40001: the row ends at column 10"));
  }
}

TEST_F(LargeSky, NamesTheFirstFaultAndCountsEveryWarning) {
  Lines lines = component_list();
  for (const int line : {17'000, 17'001, 39'000}) lines[line - 1] += "10";
  lines[25'000 - 1] = "# A comment.";
  EXPECT_EQ(read_sky_arrays({save(lines)}).size(), row_count - 1);
  EXPECT_THAT(warnings.lines(),
              ElementsAre(HasSubstr("line 17000: a size is ignored because the type is POINT (such components: 3)")));
  lines[38'000 - 1] = "late,POINT,0,0,wrong";
  lines[21'000 - 1] = "early,POINT,0,0,wrong";
  EXPECT_THAT(refusal([&] { read_sky(save(lines)); }), HasSubstr("line 21000, column 5 (I): 'wrong'"));
}

TEST_F(LargeSky, FollowsALaterFormatLineAndFindsARepeatBeyondIt) {
  Lines lines = component_list();
  lines.insert(lines.begin() + 15'001, replaced(format_line, "1e8", "2e8"));
  const Sky sky = read_sky_arrays({save(lines)});
  expect_every_row(sky, "s", 0);
  for (const int k : {0, 14'999, 15'000, row_count - 1}) {
    EXPECT_EQ(sky.named(k).reference_frequency_hz, k < 15'000 ? 1e8 : 2e8);
  }
  const auto other = save({format_line, replaced(lines[9001], "s9000", "twin")}, "\n", "other.txt");
  EXPECT_THAT(refusal([&] { read_sky_arrays({save(lines), other}); }), HasSubstr("source 'twin' is also in"));
}

TEST_F(LargeSky, MayBeAFitsTable) {
  constexpr int rows = 70'000;
  std::vector<double> values(rows);
  for (int k = 0; k < rows; ++k) values[k] = (k + 1) * 1e-3;
  const auto save_table = [&](const char* name) {
    std::array<const char*, 3> names{"ra_deg", "dec_deg", "flux_Jy"}, forms{"D", "D", "D"};
    fitsfile* file = nullptr;
    int status = 0;
    fits_create_diskfile(&file, (folder / name).c_str(), &status);
    fits_create_tbl(file, BINARY_TBL, 0, 3, const_cast<char**>(names.data()), const_cast<char**>(forms.data()), nullptr,
                    nullptr, &status);
    for (int column = 1; column <= 3; ++column) fits_write_col_dbl(file, column, 1, 1, rows, values.data(), &status);
    fits_close_file(file, &status);
    EXPECT_EQ(status, 0);
    return folder / name;
  };
  const Sky sky = read_sky_arrays({save_table("good.fits")});
  ASSERT_EQ(sky.size(), rows);
  for (int k = 0; k < rows; ++k) ASSERT_EQ(sky.named(k).stokes_jy[0], values[k]);
  EXPECT_EQ(sky.named(rows - 1).name, "70000");
  values[66'000] = values[69'000] = 100;
  EXPECT_THAT(refusal([&] { read_sky(save_table("bad.fits")); }), HasSubstr("row 66001, column 2 (dec_deg)"));
}

TEST_F(LargeSky, HasOneChecksumInEitherForm) {
  const Sky sky = read_sky_arrays({save(component_list())});
  Sky mixed = read_sky(save({format_line, "last,POINT,0,0,1"}));
  const std::vector<std::string> alone = detail::model_aliases({}, {}, mixed);
  mixed.arrays = sky.arrays;
  const auto sum_in = [](const std::vector<std::string>& aliases) { return std::stoull(aliases.at(0).substr(8)); };
  EXPECT_EQ(sum_in(detail::model_aliases({}, {}, mixed)),
            sum_in(alone) + sum_in(detail::model_aliases({}, {}, unpacked(sky))));
}

TEST(Numbers, HaveTheBitsThatTheCLibraryGivesThem) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 200'000; ++trial) {
    std::string text;
    for (std::size_t left = 1 + random() % 18; left > 0; --left) text += "0012345678999"[random() % 13];
    if (random() % 8 != 0) text.insert(random() % (text.size() + 1), 1, '.');
    if (random() % 2 == 0) text.insert(text.begin(), '-');
    ASSERT_EQ(std::bit_cast<std::uint64_t>(detail::parse_number(text)),
              std::bit_cast<std::uint64_t>(std::strtod(text.c_str(), nullptr)))
        << text;
  }
}

}  // namespace
}  // namespace fringekit::test
