#include "io/instrument/element_patterns.hpp"

#include <fmt/format.h>

#include <regex>

#include "fringekit/core/error.hpp"
#include "io/text/fields.hpp"
#include "io/text/text_file.hpp"

namespace fringekit::detail {
namespace {

namespace fs = std::filesystem;

constexpr int degree_limit = 200;
constexpr std::int64_t coefficient_limit = std::int64_t{1} << 30;

/// What a file's name says that it holds.
struct PatternName {
  explicit PatternName(const fs::path& file) {
    static const std::regex form(
        R"(element_pattern_spherical_wave_(?:([xy])_)?(te|tm)_(re|im)_(\d{1,5})_(\d{1,7}(?:\.\d{1,9})?)\.txt)");
    const std::string name = lower_case(file.filename().string());
    std::smatch parts;
    if (!std::regex_match(name, parts, form)) {
      throw InputError(
          fmt::format("{}: would change the result, but fringekit reads element patterns only from files named "
                      "element_pattern_spherical_wave_[x_|y_]{{te|tm}}_{{re|im}}_<type>_<MHz>.txt",
                      file.string()));
    }
    feed = parts[1];
    electric = parts[2] == "te";
    imaginary = parts[3] == "im";
    type = std::stoi(parts[4]);
    frequency_hz = 1e6 * parse_number(parts[5].str());
  }

  std::string feed;  ///< Empty if it serves both.
  bool electric;
  bool imaginary;
  int type;
  double frequency_hz;
};

}  // namespace

PatternFiles with_patterns_of(const Folder& folder, PatternFiles above) {
  folder.refuse_any({"*FEKO*.h5", "element_pattern*_feko*", "element_pattern*_galileo*"},
                    "spherical waves in FEKO's or Galileo's convention");
  for (const fs::path& file : folder.match({"element_pattern*.txt", "element_pattern*.bin"}))
    above[lower_case(file.filename().string())] = file;
  return above;
}

std::vector<double> PatternReader::read_coefficients(const fs::path& file) {
  std::vector<double> values;
  TextFile text(file);
  for (std::size_t degree = 1;
       (highest_degree_ == 0 || std::cmp_less_equal(degree, highest_degree_)) && text.next_line();) {
    const Fields fields = fields_of_row(text.line());
    // A title may stand above the first degree.
    if (fields.empty() || (degree == 1 && !looks_numeric(fields.front()))) continue;
    if (degree > degree_limit) text.fail(fmt::format("is past the limit of {} degrees", degree_limit));
    const std::size_t orders = 2 * degree + 1;
    if (fields.size() < orders) {
      text.fail(fmt::format("has {} values; expected the {} of degree {}, for orders from -{} up", fields.size(),
                            orders, degree, degree));
    }
    for (std::size_t k = 0; k < fields.size(); ++k) {
      try {
        const double value = parse_number(fields[k]);
        if (k < orders) values.push_back(value);
        if (k >= orders && value != 0)
          throw BadText(fmt::format("is not 0, but degree {} has only {} orders", degree, orders));
      } catch (const BadText& problem) {
        text.fail(k, "coefficient", problem.what());
      }
    }
    ++degree;
  }
  if (values.empty())
    throw InputError(fmt::format("{}: has no coefficients; expected a line for each degree", file.string()));
  coefficients_ += std::ssize(values);
  if (coefficients_ > coefficient_limit) {
    throw InputError(
        fmt::format("{}: is past the limit of {} numbers in all element patterns", file.string(), coefficient_limit));
  }
  return values;
}

NumericalElement PatternReader::read_element(const std::vector<fs::path>& files) {
  const bool is_shared = PatternName(files.front()).feed.empty();
  std::map<double, std::array<SphericalWaves, 2>> by_frequency;
  for (const fs::path& file : files) {
    const PatternName name(file);
    if (name.feed.empty() != is_shared) {
      throw InputError(fmt::format("{}: does not go with {}; expected files for x and y, or for both feeds together",
                                   file.string(), files.front().filename().string()));
    }
    const std::vector<double> values = read_coefficients(file);
    SphericalWaves& waves = by_frequency[name.frequency_hz][name.feed == "y" ? 1 : 0];
    if (!waves.te.empty() && waves.te.size() != values.size()) {
      throw InputError(fmt::format("{}: has another number of degrees than the other files of its feed and frequency",
                                   file.string()));
    }
    for (auto* kind : {&waves.te, &waves.tm}) kind->resize(values.size());
    for (std::size_t k = 0; k < values.size(); ++k) {
      std::complex<double>& coefficient = (name.electric ? waves.te : waves.tm)[k];
      name.imaginary ? coefficient.imag(values[k]) : coefficient.real(values[k]);
    }
  }
  NumericalElement element;
  for (auto& [hz, feeds] : by_frequency) {
    if (!is_shared && (feeds[0].te.empty() || feeds[1].te.empty())) {
      throw InputError(fmt::format("{}: element type {} has files for only one feed at {} MHz; expected both x and y",
                                   files.front().parent_path().string(), PatternName(files.front()).type, hz / 1e6));
    }
    element.frequency_hz.push_back(hz);
    element.x.push_back(std::move(feeds[0]));
    if (!is_shared) element.y.push_back(std::move(feeds[1]));
  }
  // OSKAR takes an absent part as 0, so a file that was lost in copying would give a wrong beam.
  if (const std::size_t all = by_frequency.size() * (is_shared ? 4 : 8); files.size() < all) {
    throw InputError(
        fmt::format("{}: element type {} has {} of its {} files; expected te_re, te_im, tm_re and tm_im at "
                    "each frequency, with zeros in a part that is 0",
                    files.front().parent_path().string(), PatternName(files.front()).type, files.size(), all));
  }
  return element;
}

const PatternReader::Patterns& PatternReader::read(const PatternFiles& files) {
  if (const auto known = of_folders_.find(files); known != of_folders_.end()) return known->second;
  std::map<int, std::vector<fs::path>> by_type;
  for (const auto& [name, file] : files) by_type[PatternName(file).type].push_back(file);
  Patterns patterns;
  for (const auto& [type, own] : by_type) {
    std::shared_ptr<const NumericalElement>& element = elements_[own];
    if (!element) element = std::make_shared<const NumericalElement>(read_element(own));
    patterns.resize(type);
    patterns.push_back(element);
  }
  return of_folders_[files] = std::move(patterns);
}

}  // namespace fringekit::detail
