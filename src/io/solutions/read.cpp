// Chooses an H5parm's tables, and the order in which they act.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fringekit/io/solutions.hpp"
#include "io/files/crash_report.hpp"
#include "io/solutions/h5parm.hpp"
#include "io/text/fields.hpp"

namespace fringekit {
namespace detail::h5parm {
namespace {

constexpr std::string_view name_the_tables = "name the tables to apply, in order, with --soltab or gains.soltabs";

std::string choose_solset(const hdf5::File& file, const std::string& wanted) {
  const std::vector<std::string> solsets = solsets_of(file);
  if (solsets.empty()) {
    file.refuse(file.has("gain_xpol")
                    ? "is OSKAR's kind of gain table, not an H5parm; give it as gains.file in a configuration"
                    : "is not an H5parm: it has no group such as sol000/phase000 that holds a 'val'");
  }
  if (wanted.empty() && solsets.size() == 1) return solsets.front();
  if (std::ranges::count(solsets, wanted) > 0) return wanted;
  file.refuse(fmt::format("has {}; choose one of {} with --solset or gains.solset",
                          wanted.empty() ? "several solsets" : "no solset " + excerpt(wanted),
                          fmt::join(solsets, ", ")));
}

SolutionKind kind_of(const hdf5::File& file, const std::string& group) {
  const std::string title = file.text_attribute(group, "TITLE");
  if (const std::optional<SolutionKind> kind = kind_titled(title)) return *kind;
  file.refuse(fmt::format("{} has the TITLE {}; expected amplitude, phase, tec, clock, rotation or rotationmeasure; {}",
                          group, excerpt(title), name_the_tables));
}

bool is_rotation(const SolutionTable& table) {
  return table.kind == SolutionKind::rotation || table.kind == SolutionKind::rotation_measure;
}

bool is_full(const SolutionTable& table) { return table.polarisations == 4; }

std::vector<SolutionTable> read_named(const hdf5::File& file, const std::string& solset,
                                      const std::vector<std::string>& lists) {
  const std::vector<std::string> all = soltabs_of(file, solset);
  std::vector<SolutionTable> tables;
  for (const std::string& list : lists) {
    for (const std::string_view name : split(trim(list, "[]"), Separator::comma)) {
      if (std::ranges::count(all, name) == 0) {
        file.refuse(fmt::format("{} has no table {}; it has {}", solset, excerpt(name), fmt::join(all, ", ")));
      }
      if (std::ranges::count(tables, name, &SolutionTable::name) > 0) {
        file.refuse(fmt::format("the table {} is asked for twice", name));
      }
      const std::string group = fmt::format("{}/{}", solset, name);
      tables.push_back(read_soltab(file, group, kind_of(file, group)));
    }
  }
  // The two halves of a full matrix may be named in either order.
  for (std::size_t k = 0; k + 1 < tables.size(); ++k) {
    if (!is_full(tables[k]) || !is_full(tables[k + 1])) continue;
    if (tables[k].kind == SolutionKind::phase) std::swap(tables[k], tables[k + 1]);
    ++k;
  }
  return tables;
}

std::vector<SolutionTable> read_all(const hdf5::File& file, const std::string& solset) {
  std::map<SolutionKind, std::string> groups;
  for (const std::string& name : soltabs_of(file, solset)) {
    const std::string group = fmt::format("{}/{}", solset, name);
    // DP3 leaves the residuals of a fit beside its TEC.
    if (file.text_attribute(group, "TITLE") == "error") continue;
    const auto [earlier, is_new] = groups.emplace(kind_of(file, group), group);
    if (!is_new) {
      file.refuse(fmt::format("{} and {} are of one kind, so either both or one of them may be meant; {}",
                              earlier->second, group, name_the_tables));
    }
  }
  std::vector<SolutionTable> tables;
  tables.reserve(groups.size());
  for (const auto& [kind, group] : groups) tables.push_back(read_soltab(file, group, kind));
  // DP3's solvers put a rotation nearer the sky than the diagonal gains. Nothing says where a full matrix goes.
  std::ranges::stable_partition(tables, is_rotation);
  const auto is_not_scalar = [](const SolutionTable& table) { return is_rotation(table) || table.polarisations == 2; };
  if (std::ranges::any_of(tables, is_full) && std::ranges::any_of(tables, is_not_scalar)) {
    file.refuse(
        fmt::format("{} has full Jones matrices and other gains, whose order matters; {}", solset, name_the_tables));
  }
  return tables;
}

}  // namespace
}  // namespace detail::h5parm

bool is_h5parm(const std::filesystem::path& path) {
  const detail::CrashReport report(path);
  return !detail::h5parm::solsets_of(detail::hdf5::File::open(path)).empty();
}

Solutions read_solutions(const std::filesystem::path& path, const SolutionChoice& choice) {
  using namespace detail::h5parm;
  const detail::CrashReport report(path);
  const auto file = detail::hdf5::File::open(path);
  const std::string solset = choose_solset(file, choice.solset);
  Solutions solutions{choice.soltabs.empty() ? read_all(file, solset) : read_named(file, solset, choice.soltabs)};
  solutions.name = path.string();
  check_solutions(solutions);
  return solutions;
}

}  // namespace fringekit
