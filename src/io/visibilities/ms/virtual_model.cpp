// The keyword definedmodel_field_N names another, which holds the recipe or the row of SOURCE_MODEL that does. Both are
// in the SOURCE table if that has rows, and else in the main table. Several fields may share a recipe.

#include <charconv>
#include <map>

#include "io/visibilities/ms/main_table.hpp"
#include "io/visibilities/ms/update.hpp"

namespace fringekit::detail::ms {
namespace {

constexpr std::string_view prefix = "definedmodel_field_";

/// The name of each field's recipe.
std::map<int, std::string> recipes_in(const casacore::TableRecord& keywords) {
  std::map<int, std::string> recipes;
  for (int k = 0; k < static_cast<int>(keywords.nfields()); ++k) {
    const std::string name = keywords.name(k);
    int field = 0;
    if (name.rfind(prefix, 0) != 0) continue;
    if (std::from_chars(&name[prefix.size()], name.data() + name.size(), field).ec != std::errc{}) continue;
    recipes[field] = text_keyword(keywords, name);
  }
  return recipes;
}

std::filesystem::path source_table(const Table& main) {
  return std::filesystem::path(main.tableName().c_str()) / "SOURCE";
}

std::map<int, std::string> recipes_of_sources(const Table& main) {
  if (!is_measurement_set(source_table(main))) return {};
  return recipes_in(open_table(source_table(main)).keywordSet());
}

bool has_any(const std::map<int, std::string>& recipes, const std::vector<int>& fields) {
  return std::any_of(fields.begin(), fields.end(), [&](int field) { return recipes.count(field) > 0; });
}

void remove_recipes(const Update& update, const std::vector<int>& fields) {
  update.change("", 0, [&](Table& next) {
    casacore::TableRecord& keywords = next.rwKeywordSet();
    std::set<std::string> unused;
    for (const auto& [field, recipe] : recipes_in(keywords)) {
      if (std::count(fields.begin(), fields.end(), field) == 0) continue;
      keywords.removeField(std::string(prefix) + std::to_string(field));
      unused.insert(recipe);
    }
    for (const auto& [field, recipe] : recipes_in(keywords)) unused.erase(recipe);
    for (const std::string& recipe : unused) {
      if (keywords.isDefined(recipe)) keywords.removeField(recipe);
    }
  });
}

}  // namespace

std::set<int> virtual_model_fields(const Table& main) {
  std::set<int> fields;
  for (const auto& recipes : {recipes_in(main.keywordSet()), recipes_of_sources(main)}) {
    for (const auto& [field, recipe] : recipes) fields.insert(field);
  }
  return fields;
}

void remove_virtual_models(const Table& main, const Update& update, const std::vector<int>& fields) {
  if (has_any(recipes_in(main.keywordSet()), fields)) remove_recipes(update, fields);
  if (has_any(recipes_of_sources(main), fields)) remove_recipes(Update(source_table(main)), fields);
}

}  // namespace fringekit::detail::ms
