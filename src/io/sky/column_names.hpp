#pragma once

#include <string>
#include <string_view>

#include "io/text/heading.hpp"

// What the name of a column in a sky says about it.

namespace fringekit::detail::sky {

/// What a column holds.
enum class Role {
  name,
  type,
  patch,
  group,  ///< A patch that has no row of its own.
  frame,
  ra,
  ra_minutes,
  ra_seconds,
  dec,
  dec_minutes,
  dec_seconds,
  frequency_step,
  logarithmic,
  curvature,
  rotation_measure,
  reference_wavelength,
  major,
  minor,
  semi_major,
  semi_minor,
  orientation,
  orientation_is_absolute,
  // These belong to a size that still includes the restoring beam.
  beam_major,
  beam_minor,
  beam_orientation,
  peak_flux,
  // Any number of columns may hold the rest. Those of a list are joined.
  i,
  q,
  u,
  v,
  reference_frequency,
  spectral_terms,
  line_width,
  polarised_fraction,
  polarisation_angle,
  unmodelled,  ///< Would change the source unless it is zero or empty.
  irrelevant,
  unknown
};

/// Whose spelling a name is.
enum class Naming { makesourcedb, oskar, other };

struct Column {
  std::string name;  ///< As it is written.
  std::string key;   ///< The name in lower case, without its unit and without marks between its words.
  std::string unit;  ///< As the name states it, or empty.
  std::string default_text;
  Role role = Role::unknown;
  Naming naming = Naming::other;
  Role resembles = Role::irrelevant;  ///< What an unknown column may be meant for; `unknown` if it could be anything.
  std::string_view misspelling_of;
  bool gives_way = false;         ///< It is left out if another column has its role under a more exact name.
  bool is_fixed = false;          ///< The rows have no field for it.
  double scale = 1;               ///< Turns its numbers into radians, janskys, hertz or metres.
  double named_frequency_hz = 0;  ///< From a flux's name, such as Fint151 or Flux_1.4GHz.
};

/// In a format line, any ending of OSKAR's short names will do, as it does for OSKAR: `maj*`, `q_*`.
Column identify_column(const ColumnName& name, bool in_format_line);

/// Whether a column or key that a reader does not know is named as if it would change a source.
bool may_change_source(std::string_view name);

/// Whether `word` fits one of `patterns`, which blanks separate. A pattern's final * stands for any ending.
bool is_one_of(std::string_view word, std::string_view patterns);

/// Returns whether any word of `text`, in lower case, fits one of `patterns`. Blanks and `separators` divide the words.
bool has_word(std::string_view text, std::string_view patterns, std::string_view separators = ",;:=.()[]\t");

}  // namespace fringekit::detail::sky
