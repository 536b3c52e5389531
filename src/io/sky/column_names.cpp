#include "io/sky/column_names.hpp"

#include <algorithm>
#include <charconv>

#include "io/text/fields.hpp"

namespace fringekit::detail::sky {
namespace {

using enum Role;

constexpr auto npos = std::string_view::npos;

/// Patterns in lower case. OSKAR's keep the underscores between their words. The first row that fits is taken.
struct Spellings {
  Role role;
  std::string_view makesourcedb;
  std::string_view oskar;
  std::string_view others;
  std::string_view second_best = {};
};

constexpr Spellings spellings[] = {
    {name, "name", "component_id", "", "id src source srcname sourcename componentname object label"},
    {type, "type", "", ""},
    {patch, "patch", "", ""},
    {group, "", "source_id", ""},
    {frame, "reftype", "epoch", "", "equinox frame"},
    {ra, "ra rad rah", "", "rightascension raj2000 ra2000 raicrs rafk5 rafk5j2000* alphaj2000",
     "rastr rahms rab1950 ra1950 rafk4 rafk4b1950* rafk5j* glon lgalactic"},
    {ra_minutes, "ram", "", "ramin"},
    {ra_seconds, "ras", "", "rasec"},
    {dec, "dec decd", "", "declination decl de decj2000 dej2000 dec2000 decicrs deicrs decfk5 decfk5j2000* deltaj2000",
     "decstr decdms decb1950 deb1950 dec1950 decfk4 decfk4b1950* decfk5j* glat bgalactic"},
    {dec_minutes, "decm", "", "decmin"},
    {dec_seconds, "decs", "", "decsec"},
    {unmodelled, "spectralindex:* ishapelet* qshapelet* ushapelet* vshapelet*", "", ""},
    {irrelevant, "category dummy", "", ""},
    {i, "i", "stokesi stokes_i int_flux fint stokesi* stokes_i* i_* int_flux* fint*",
     "totalflux fluxtotal integratedflux fluxint sint stotal fluxi fluxdensityi", "flux fluxdensity s snu"},
    {q, "q", "stokesq stokes_q stokesq* stokes_q* q_*", "totalq fluxq"},
    {u, "u", "stokesu stokes_u stokesu* stokes_u* u_*", "totalu fluxu"},
    {v, "v", "stokesv stokes_v stokesv* stokes_v* v_*", "totalv fluxv"},
    {frequency_step, "", "frequencyinc* frequency_inc* freqinc* freq_inc*", ""},
    {reference_frequency, "referencefrequency", "ref_freq referencefreq* reference_freq* reffreq* ref_freq*",
     "freq0 freqref fref nu0 nuref f0", "frequency freq nu"},
    {spectral_terms, "spectralindex", "spectral_index spec_idx spi spix alpha alpha*",
     "specindx specindex specind spindex spidx si"},
    {logarithmic, "logarithmicsi", "log_spec_idx", ""},
    {curvature, "", "spectralcurv* spectral_curv* spec_curv*", ""},
    {line_width, "", "linewidth* line_width*", ""},
    {rotation_measure, "rotationmeasure", "rm rotation_meas* rot_meas* rm*", ""},
    {polarised_fraction, "polarizedfraction",
     "polarisedfraction polarised_fraction polarizedfrac* polarisedfrac* polarized_frac* polarised_frac* pol_frac* "
     "polf",
     ""},
    {polarisation_angle, "polarizationangle",
     "polarisationangle polarisation_angle polarizationang* polarisationang* polarization_ang* polarisation_ang* "
     "pol_ang* pola",
     ""},
    {reference_wavelength, "referencewavelength", "referencewave* reference_wave* refwave* ref_wave*", ""},
    {major, "majoraxis", "maj major maj* fwhm_maj*", "emaj"},
    {minor, "minoraxis", "min minor min* fwhm_min*", "emin"},
    {semi_major, "", "semimaj* semi_maj* a", ""},
    {semi_minor, "", "semimin* semi_min* b", ""},
    {orientation_is_absolute, "orientationisabsolute", "", ""},
    {orientation, "orientation", "pa positionang* position_ang* pos_ang* pa_*", "posang posangle"},
};

/// Parts of a name which suggest that its column is meant for a role.
constexpr std::pair<Role, std::string_view> hints[] = {
    {unknown, "fluxunit spi2 spi3 spi4 index2 index3"},
    {curvature, "curv beta"},
    {spectral_terms, "specind specid spectrali spectralterm spind spix spx sindex alph aplh alfa alpa slope"},
    {logarithmic, "logar logsi logspec"},
    {rotation_measure, "rotat rotm faraday"},
    {q, "stok qflux uflux vflux polar fracpol polfrac linpol linearpol circpol evpa"},
    {major, "maj fwhm size extent width diam"},
    {minor, "minor"},
    {orientation_is_absolute, "absolute"},
    {orientation, "angle orient theta phi bpa"}};

bool contains_one_of(std::string_view word, std::string_view parts) {
  return std::ranges::any_of(split(parts, Separator::blanks), [&](auto part) { return word.find(part) != npos; });
}

/// In lower case, with an underscore between its words: "Ref. freq." gives ref_freq.
std::string words_of(std::string_view text) {
  std::string words = lower_case(text);
  for (std::size_t k = 0; k < words.size(); ++k) {
    const bool full_stop = words[k] == '.' && !looks_numeric(std::string_view(words).substr(k + 1, 1));
    if (full_stop || std::string_view(" -/").find(words[k]) != npos) words[k] = '_';
  }
  words.erase(std::unique(words.begin(), words.end(), [](char a, char b) { return a == '_' && b == '_'; }),
              words.end());
  if (words.ends_with("_in_")) words.resize(words.size() - 4);
  return std::string(trim(words, "_"));
}

std::string joined(std::string words) {
  std::erase(words, '_');
  return words;
}

/// Gives `column` its unit, and returns the words of its name.
std::string take_unit(const ColumnName& written, Column& column) {
  const std::string text = lower_case(written.text);
  const std::string stem = text.substr(0, text.find_first_of("(["));
  const std::string stem_unit = parse_column_name(stem).unit;
  column.unit = written.unit;
  std::string words = words_of(stem);
  const bool is_frequency = unit_size(stem_unit, Quantity::frequency) && words.find_first_of("123456789") != npos;
  if (is_frequency || is_one_of(joined(words), "ram decm")) {
    // These end a name, as in flux_150MHz and ra_m.
    if (column.unit == stem_unit) column.unit.clear();
  } else if (!stem_unit.empty()) {
    words = words_of(stem.substr(0, stem.rfind(stem_unit)));
    if (!is_unit(column.unit)) column.unit = stem_unit;
  }
  if (is_one_of(written.unit, "j2000 icrs b1950")) {
    words += "_" + written.unit;
    column.unit = stem_unit;
  }
  return words;
}

/// Removes a final frequency from the words of a name, and returns it; 0 if there is none.
/// A bare number is in MHz, but a small one with a decimal point is in GHz, as in S1.4.
double take_frequency_hz(std::string_view& words) {
  const std::size_t end = words.find_last_of("0123456789") + 1;
  const std::string_view unit = trim(words.substr(end), "_");
  const std::size_t start = words.substr(0, end).find_last_not_of("0123456789.") + 1;
  double value = 0;
  std::from_chars(words.data() + start, words.data() + end, value);
  // A smaller whole number counts columns.
  constexpr double least_mhz = 10;
  const bool has_decimals = words.substr(start, end - start).find('.') == 1;
  const double bare_unit_hz = value >= least_mhz ? 1e6 : has_decimals ? 1e9 : 0;
  const double hz = value * (unit.empty() ? bare_unit_hz : unit_size(unit, Quantity::frequency).value_or(0));
  if (hz > 0) words = words.substr(0, start);
  if (hz > 0 && words.ends_with("_at_")) words.remove_suffix(3);
  return hz;
}

/// What follows the start of an OSKAR name that is short enough to begin other words by chance.
std::string short_name_ending(std::string_view words) {
  for (const std::string_view start : {"i_", "q_", "u_", "v_", "maj", "min", "rm", "pa_", "alpha"}) {
    if (!words.starts_with(start)) continue;
    std::string ending(words.substr(start.size()));
    std::erase_if(ending, [](char c) { return c < 'a' || c > 'z'; });
    return ending;
  }
  return {};
}

/// The known name that the column's is nearly, if it is none itself.
std::string_view intended_name(const Column& column, std::string_view words) {
  std::string_view intended;
  for (const Spellings& known : spellings) {
    if (is_one_of(column.key, known.makesourcedb) || is_one_of(column.key, known.others)) return {};
    if (is_among(words, known.oskar) || is_one_of(column.key, known.second_best)) return {};
    // The other columns do not change a number, or have names that are too short to tell.
    const bool matters = known.role > dec_seconds && known.role < unmodelled;
    if (matters && is_misspelling(column.key, known.makesourcedb)) intended = known.makesourcedb;
  }
  return intended;
}

void find_role(Column& column, std::string_view words, bool in_format_line) {
  std::string_view stem = words;
  const double hz = take_frequency_hz(stem);
  for (const Spellings& known : spellings) {
    const std::string key = known.role == i ? joined(std::string(stem)) : column.key;
    const bool makesourcedbs = is_one_of(column.key, known.makesourcedb);
    const bool oskars = is_one_of(words, known.oskar);
    const bool second_best = is_one_of(key, known.second_best);
    const bool others = is_one_of(key, known.others) || (known.role == i && key == "i");
    if (!makesourcedbs && !oskars && !others && !second_best) continue;
    const bool by_its_start = oskars && !makesourcedbs && !is_among(words, known.oskar);
    const std::string ending = by_its_start ? short_name_ending(hz > 0 ? stem : words) : "";
    if (!ending.empty() && !is_one_of(ending, "pol flux total int or ax axis oraxis fwhm orfwhm")) {
      if (contains_one_of(ending, "flag mag lsr vel snr peak elev dist sep flux freq id")) return;
      column.resembles = known.role;
      if (!in_format_line) return;
    }
    column.role = known.role;
    // A spelling with an underscore, such as spectral_index, is OSKAR's own.
    const bool is_oskars_alone = oskars && (!makesourcedbs || column.name.find('_') != npos);
    column.naming = is_oskars_alone ? Naming::oskar : makesourcedbs ? Naming::makesourcedb : Naming::other;
    column.gives_way = (second_best && !others) || !ending.empty();
    if (known.role == i) column.named_frequency_hz = hz;
    return;
  }
}

}  // namespace

bool has_word(std::string_view text, std::string_view patterns, std::string_view separators) {
  const std::string apart = with_blanks_for(lower_case(text), separators);
  return std::ranges::any_of(split(apart, Separator::blanks), [&](auto word) { return is_one_of(word, patterns); });
}

bool is_one_of(std::string_view word, std::string_view patterns) {
  while (!patterns.empty()) {
    const std::string_view pattern = patterns.substr(0, patterns.find(' '));
    if (pattern.ends_with('*') ? word.starts_with(pattern.substr(0, pattern.size() - 1)) : word == pattern) return true;
    patterns.remove_prefix(std::min(patterns.size(), pattern.size() + 1));
  }
  return false;
}

Column identify_column(const ColumnName& written, bool in_format_line) {
  Column column;
  column.name = written.text;
  const std::string words = take_unit(written, column);
  column.key = joined(words);
  // The open endings would take an uncertainty for the thing itself.
  if (contains_one_of(words, "err rms") || words.starts_with("e_") || has_word(words, "std unc*", "_") ||
      (has_word(words, "sigma", "_") && !words.starts_with("line"))) {
    return column;
  }
  column.misspelling_of = intended_name(column, words);
  if (!column.misspelling_of.empty()) return column;
  find_role(column, words, in_format_line);

  if (column.role == ra || column.role == dec) {
    if (column.unit == "deg" && is_one_of(column.key, "ra dec")) column.naming = Naming::oskar;
    if (is_one_of(column.key, "rad decd decdms") || is_one_of(column.unit, "dms d:* dd*")) column.unit = "deg";
    if (is_one_of(column.key, "rah rahms") || is_one_of(column.unit, "hms h:* hh*")) column.unit = 'h';
  } else if (is_one_of(column.key, "a b") && column.unit == "arcsec") {
    // The SKA's a_arcsec and b_arcsec are whole axes.
    column.role = column.key == "a" ? major : minor;
  } else if (column.role == polarised_fraction && contains_one_of(words, "percent pct")) {
    column.unit = '%';
  } else if (column.role == unknown && column.resembles == irrelevant &&
             !contains_one_of(words, "beam psf band chan flag")) {
    const auto* const hint =
        std::ranges::find_if(hints, [&](const auto& each) { return contains_one_of(column.key, each.second); });
    if (hint != std::end(hints)) column.resembles = hint->first;
    if (has_word(words, "unit units", "_")) column.resembles = unknown;
  }
  return column;
}

bool may_change_source(std::string_view text) {
  const Column column = identify_column(parse_column_name(text), false);
  return (column.role > dec_seconds && column.role < irrelevant) || column.resembles != irrelevant ||
         !column.misspelling_of.empty();
}

}  // namespace fringekit::detail::sky
