#include "io/text/heading.hpp"

#include <gmock/gmock.h>

namespace fringekit::test {
namespace {

using detail::Quantity;
using testing::ElementsAre;

std::vector<std::string> names_and_units(std::string_view line) {
  std::vector<std::string> parts;
  for (const detail::ColumnName& column : detail::split_heading(line)) parts.push_back(column.name + "|" + column.unit);
  return parts;
}

TEST(Heading, FindsAUnitHoweverItIsWritten) {
  for (const char* line : {"east_km name", "# East (km) Name", "east[km],name,,", "Columns: east/km name",
                           "east km\tname", "EastKm; 'name'", "#east in km name", "east [KM]  name # from a survey"}) {
    EXPECT_THAT(names_and_units(line), ElementsAre("east|km", "name|")) << line;
  }
  EXPECT_THAT(names_and_units("l m"), ElementsAre("l|", "m|"));
  EXPECT_THAT(names_and_units("x m y m"), ElementsAre("x|m", "y|m"));
  EXPECT_THAT(names_and_units("Peak_flux_mJy/beam"), ElementsAre("peakflux|mjy/beam"));
}

TEST(Heading, TellsASlipFromAnotherWord) {
  for (const char* name : {"diamter", "diametre", "diameterr"}) EXPECT_TRUE(detail::is_misspelling(name, "diameter"));
  for (const char* name : {"diameter", "parameter", "dia"}) EXPECT_FALSE(detail::is_misspelling(name, "diameter"));
  EXPECT_FALSE(detail::is_misspelling("dex", "dec"));
}

TEST(Heading, FindsAUnitThatASentenceStates) {
  EXPECT_EQ(detail::unit_in_prose("Units: km", Quantity::length), "km");
  EXPECT_EQ(detail::unit_in_prose("Angles in degrees, and heights in feet.", Quantity::length), "feet");
  EXPECT_EQ(detail::unit_in_prose("The arms reach 150 km", Quantity::length), "");
}

}  // namespace
}  // namespace fringekit::test
