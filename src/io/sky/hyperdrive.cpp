// hyperdrive's source lists, in YAML or JSON.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "fringekit/core/error.hpp"
#include "io/sky/collector.hpp"
#include "io/sky/column_names.hpp"
#include "io/sky/formats.hpp"
#include "io/sky/yaml_stream.hpp"
#include "model/shapelets.hpp"

namespace fringekit::detail::sky {
namespace {

/// What hyperdrive assumes for a list of one flux.
constexpr double default_spectral_index = -0.8;

class ListReader {
 public:
  explicit ListReader(const std::filesystem::path& path) : path_(path), yaml_(path), collector_(path) {}

  Sky read() && {
    try {
      while (yaml_.next_document()) {
        yaml_.for_each_key([&](std::string name) {
          patch_ = std::move(name);
          component_ = 0;
          yaml_.for_each_item([&] { read_component(); });
          patch_.clear();
        });
      }
    } catch (const BadText& problem) {
      const std::string which =
          patch_.empty() ? "" : fmt::format("source {}, component {}: ", excerpt(patch_), component_);
      throw InputError(fmt::format("{}, line {}, column {}: {}{}", path_.string(), yaml_.line(), yaml_.column(), which,
                                   problem.what()));
    }
    return std::move(collector_).finish();
  }

 private:
  /// Calls `read` with the index of each of `keys` that is there. The first `required` must be.
  template <std::size_t Count, class Read>
  void read_keys(const std::array<std::string_view, Count>& keys, std::size_t required, const Read& read) {
    std::array<bool, Count> seen{};
    yaml_.for_each_key([&](const std::string& key) {
      const std::size_t k = std::find(keys.begin(), keys.end(), lower_case(key)) - keys.begin();
      if (k == Count) return skip_unknown(key);
      if (std::exchange(seen[k], true)) throw BadText(fmt::format("the key '{}' comes twice", keys[k]));
      read(k);
    });
    for (std::size_t k = 0; k < required; ++k) {
      if (!seen[k]) throw BadText(fmt::format("the entry that ends here lacks the key '{}'", keys[k]));
    }
  }

  void skip_unknown(const std::string& key) {
    if (harmless_keys_.insert(key).second && may_change_source(key)) {
      throw BadText(
          fmt::format("the key {} is unknown here, but looks as if it would change the source", excerpt(key)));
    }
    if (first_unknown_.empty()) first_unknown_ = fmt::format("unknown keys such as {} are ignored", excerpt(key));
    collector_.note(first_unknown_, yaml_.line());
    yaml_.skip();
  }

  /// One of several kinds, written as `kind`, `kind: value` or `!kind value`. `read` is told if there is a value.
  template <class Read>
  void read_choice(const Read& read) {
    if (const std::string tag = yaml_.tag(); !tag.empty()) return read(lower_case(tag), true);
    if (yaml_.at_scalar()) return read(lower_case(yaml_.text()), false);
    int kinds = 0;
    yaml_.for_each_key([&](const std::string& key) {
      if (++kinds > 1) throw BadText(fmt::format("{} is a second kind, where one is expected", excerpt(key)));
      read(lower_case(key), true);
    });
    if (kinds == 0) throw BadText("the entry that ends here names no kind");
  }

  void read_component() {
    ++component_;
    Source source;
    source.patch = patch_;
    source.name = component_ == 1 ? patch_ : fmt::format("{}_{}", patch_, component_);
    read_keys<4>({"ra", "dec", "comp_type", "flux_type"}, 4, [&](std::size_t key) {
      if (key == 0) source.direction.ra_rad = read_position(360);
      if (key == 1) source.direction.dec_rad = read_position(90);
      if (key == 2) read_choice([&](const std::string& kind, bool has_value) { read_shape(kind, has_value, source); });
      if (key == 3)
        read_choice([&](const std::string& kind, bool has_value) { read_spectrum(kind, has_value, source); });
    });
    collector_.add(source);
  }

  double read_position(double limit_deg) {
    const double value = yaml_.number();
    if (std::abs(value) > limit_deg) throw BadText(fmt::format("the angle {} is beyond {} degrees", value, limit_deg));
    return value * degree;
  }

  void read_shape(const std::string& kind, bool has_value, Source& source) {
    if (kind == "point") return has_value ? yaml_.skip() : void();
    if (kind != "gaussian" && kind != "shapelet") {
      throw BadText(fmt::format("the type {} is not modelled; expected point, gaussian or shapelet", excerpt(kind)));
    }
    if (!has_value) throw BadText(fmt::format("a {} needs maj, min and pa", kind));
    std::array<double, 3> values{};
    const auto read_part = [&](std::size_t key) {
      if (key < 3) values[key] = yaml_.number();
      if (key == 3) yaml_.for_each_item([&] { read_shapelet_term(source.shapelet); });
    };
    if (kind == "gaussian") read_keys<3>({"maj", "min", "pa"}, 3, read_part);
    if (kind == "shapelet") read_keys<4>({"maj", "min", "pa", "coeffs"}, 4, read_part);
    source.shape = make_ellipse(values[0] * arcsecond, values[1] * arcsecond, values[2] * degree);
    if (kind == "gaussian") return;
    if (source.shapelet.empty()) throw BadText("a shapelet needs one or more coeffs");
    // Its orders belong to the axes as they are named, even if the first is 0.
    source.shape = {values[0] * arcsecond, values[1] * arcsecond, values[2] * degree, true};
  }

  void read_shapelet_term(std::vector<ShapeletTerm>& terms) {
    constexpr std::size_t orders = highest_shapelet_order + 1, most_terms = orders * orders;
    if (terms.size() == most_terms)
      throw BadText(fmt::format("there are more than the limit of {} coeffs", most_terms));
    ShapeletTerm& term = terms.emplace_back();
    read_keys<3>({"n1", "n2", "value"}, 3, [&](std::size_t key) {
      const double value = yaml_.number();
      if (key == 2) {
        term.weight = value;
      } else if (value >= 0 && value <= highest_shapelet_order && value == std::floor(value)) {
        (key == 0 ? term.major_order : term.minor_order) = static_cast<int>(value);
      } else {
        throw BadText(fmt::format("the order {} is not a whole number from 0 to {}", value, highest_shapelet_order));
      }
    });
  }

  FluxSample read_sample() {
    FluxSample sample;
    read_keys<5>({"freq", "i", "q", "u", "v"}, 2, [&](std::size_t key) {
      (key == 0 ? sample.frequency_hz : sample.stokes_jy[key - 1]) = yaml_.number();
    });
    if (sample.frequency_hz <= 0) throw BadText(fmt::format("the frequency {} Hz is not above 0", sample.frequency_hz));
    return sample;
  }

  void read_spectrum(const std::string& kind, bool has_value, Source& source) {
    if (!has_value || (kind != "list" && kind != "power_law" && kind != "curved_power_law")) {
      throw BadText(
          fmt::format("expected a list, power_law or curved_power_law with its values, not {}", excerpt(kind)));
    }
    FluxSample reference;
    std::vector<double> terms{default_spectral_index, 0};
    const auto read_part = [&](std::size_t key) {
      if (key == 0) reference = read_sample();
      if (key > 0) terms[key - 1] = yaml_.number();
    };
    if (kind == "power_law") read_keys<2>({"fd", "si"}, 2, read_part);
    if (kind == "curved_power_law") read_keys<3>({"fd", "si", "q"}, 3, read_part);
    if (kind == "list") {
      samples_.clear();
      yaml_.for_each_item([&] {
        if (std::ssize(samples_) == max_samples_of_source) {
          throw BadText(fmt::format("there are more than the limit of {} frequencies in a spectrum", samples_.size()));
        }
        samples_.push_back(read_sample());
      });
      if (samples_.size() != 1) return set_samples(source, SpectrumKind::power_laws, samples_);
      reference = samples_[0];
    }
    source.stokes_jy = reference.stokes_jy;
    source.reference_frequency_hz = reference.frequency_hz;
    set_natural_log_terms(source, std::move(terms));
  }

  std::filesystem::path path_;
  YamlStream yaml_;
  Collector collector_;
  std::string patch_;
  std::int64_t component_ = 0;
  std::string first_unknown_;
  std::set<std::string> harmless_keys_;
  std::vector<FluxSample> samples_;
};

}  // namespace

bool is_hyperdrive_list(std::string_view start) {
  const std::string text = lower_case(start);
  for (const std::string_view key : {"comp_type", "flux_type"}) {
    for (std::size_t at = text.find(key); at != std::string::npos; at = text.find(key, at + 1)) {
      const std::size_t next = text.find_first_not_of("\"' ", at + key.size());
      const std::size_t line = text.find_last_of("\r\n", at) + 1;
      if (next != std::string::npos && text[next] == ':' && !comment_of(text.substr(line, at - line))) return true;
    }
  }
  return false;
}

Sky read_hyperdrive_list(const std::filesystem::path& path, const SkyOptions& /*options*/) {
  return ListReader(path).read();
}

}  // namespace fringekit::detail::sky
