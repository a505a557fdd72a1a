#include "stages/tune/maker.hpp"

#include "driver/build_system/mirror.hpp"
#include "driver/formats/elf.hpp"
#include "driver/formats/profile_counts.hpp"
#include "driver/recipe/document.hpp"
#include "driver/util/resources.hpp"

namespace pgo {
namespace {

std::string short_hash(std::string_view text) { return hash_text(text).substr(0, 8); }

Json with_words(Json list, const Strings& more) {
  if (list.is_null()) list = Json::array();
  for (const auto& word : more) list.push(replace_all(word, "${", "$${"));
  return list;
}

// What a build for counting needs of a variant.
Variant compiled_part(Variant variant) {
  variant.helpers.clear();
  variant.program_link_flags.clear();
  return variant;
}

}  // namespace

fs::path Maker::compile_helper(const Strings& helper, bool is_shared) const {
  std::string text;
  for (const auto& macro : helper | std::views::drop(1)) text += fmt::format("#define {}\n", macro);
  text += embedded_files().at("caches/" + helper.at(0));
  // The source is kept beside the object, where `export` finds it.
  const fs::path source = workspace_.directory / "helpers" / (short_hash(text) + "-" + helper[0]);
  fs::path object = fs::path(source).replace_extension(is_shared ? ".so" : ".o");
  if (is_file(object)) return object;
  write_file(source, text);
  workspace_.runner.require("helper", {{workspace_.toolchain->cc(), "-O2", "-fPIC", is_shared ? "-shared" : "-c",
                                        source.filename(), "-o", object},
                                       {},
                                       source.parent_path()});
  return object;
}

Outputs Maker::add_to_the_start(const fs::path& library, const fs::path& directory) const {
  const fs::path file = library.is_absolute() ? library : compile_helper({library, "PGO_DRIVER_SHARED"}, true);
  const Tree tree = make_mirror(inputs_.start, directory / "tree", workspace_.runner);
  for (const auto& binary : tree.optimized()) {
    if (!binary.executable) continue;
    fs::remove(binary.file);
    fs::copy_file(inputs_.start.select(binary.target).file, binary.file);
    workspace_.runner.require("add-library", {{"patchelf", "--add-needed", file, binary.file}});
  }
  return {.tree = tree};
}

// As LLVM's -forceattrs-csv-path reads it.
fs::path Maker::list_of_opaque_functions(const Variant& variant) {
  Variant usual = variant;
  usual.without_jump_tables = false;
  usual.bolt_flags = Strings{};
  const Outputs outputs = make(usual, "with-jump-tables");
  const TreeOrigin& origin = require_figure(outputs.tree, "its binaries").origin;
  std::set<std::string> ran;
  for (const auto& function : load_counts(origin.trained_functions)) ran.emplace(bare_symbol(function.name));
  std::string list;
  for (const auto& function : origin.opaque_functions)
    list += ran.contains(function) ? function + ",no-jump-tables=true\n" : "";
  if (list.empty()) fail(codes::skipped_functions, "BOLT can follow every jump that ran", "Do without this lever.");
  fs::path file = workspace_.directory / "helpers" / (short_hash(list) + ".csv");
  write_if_changed(file, list);
  return file;
}

Json Maker::build_keys(const Variant& variant) {
  Json keys = inputs_.recipe["stages"][inputs_.start_stage];
  const auto extend = [&](const char* key, const Strings& more) {
    keys.set(key, with_words(keys.has_key(key) ? keys[key] : inputs_.recipe["project"][key], more));
  };
  extend("flags", variant.flags);
  extend("link_flags", variant.link_flags);
  if (variant.without_jump_tables)
    extend("flags", {"-mllvm", "-forceattrs-csv-path=" + list_of_opaque_functions(variant).string()});
  if (!variant.lto.empty()) keys.set("lto", variant.lto);
  if (!variant.toolchain.empty()) keys.set("toolchain", variant.toolchain);

  Strings link_flags;
  for (const auto& helper : variant.helpers) link_flags.push_back(compile_helper(helper));
  append(link_flags, variant.program_link_flags);
  Strings targets;
  for (const auto& binary : inputs_.start.binaries) {
    // Without PIE, every program must be linked to match its objects.
    if (binary.executable && (binary.optimized || !variant.program_flags.empty())) targets.push_back(binary.target);
  }
  const Json own = keys["programs"];
  keys.set("programs", Json::object({{"targets", with_words({}, targets)},
                                     {"flags", with_words(own["flags"], variant.program_flags)},
                                     {"link_flags", with_words(own["link_flags"], link_flags)}}));
  return keys;
}

Outputs Maker::make(const Variant& variant, const fs::path& directory) {
  if (!variant.added_library.empty()) return add_to_the_start(variant.added_library, directory);
  if (!variant.toolchain.empty() && variant.needs_clang())
    fail(codes::lever_rejected, "it has both GCC and a lever that needs clang", "Do without one of the two.");
  Json stages = Json::object();
  const auto add_training = [&](const std::string& name, const std::string& of) -> Json& {
    return stages.set(
        name,
        Json::object({{"kind", "train"}, {"of", of}, {"workload", with_words({}, {inputs_.training}).items()[0]}}));
  };
  const std::string build = "build-" + short_hash(variant.compilation());
  Json keys = build_keys(variant);
  if (!keys["profile"].is_null() && (variant.context_sensitive || !variant.toolchain.empty())) {
    Json& counting = stages.set(build + "-counting", build_keys(compiled_part(variant)));
    counting.set_all(variant.context_sensitive ? Json::object({{"instrument", "cs"}, {"atomic", true}})
                                               : Json::object({{"instrument", "ir"}, {"profile", {}}, {"lto", {}}}));
    add_training(build + "-training", build + "-counting");
    keys.set("profile", build + "-training");
  }
  const size_t build_index = stages.keys().size();
  stages.set(build, keys);

  if (variant.bolt_flags) {
    // Its path is as long as that of any other candidate.
    const std::string bolt = "bolt" + directory.filename().string();
    add_training(bolt + "-training", build)
        .set_all(Json::object({{"for", "bolt"}, {"budget", inputs_.sampling_budget}}));
    Strings flags = *variant.bolt_flags;
    if (std::ranges::any_of(variant.helpers, [](const Strings& helper) { return helper[0] == "huge-code.c"; }))
      flags.emplace_back("-no-huge-pages=false");
    stages.set(bolt,
               Json::object(
                   {{"kind", "bolt"}, {"profile", bolt + "-training"}, {"extra_flags", flags}, {"smoke_test", false}}));
  }
  last_stages_ = stages.keys();
  // The variant thus gets all that later stages require of the tuned tree.
  stages.set(inputs_.stage, Json::object({{"of", build}}));
  const std::vector<Outputs> made = inputs_.run(Json::object({{"stages", stages}}), last_stages_, workspace_.runner);

  Outputs outputs{.tree = made.back().tree, .other_files = made.back().other_files, .reads = made[build_index].reads};
  if (variant.bolt_flags) {
    outputs.findings = made.back().findings;
    return outputs;
  }
  outputs.tree = make_mirror(require_figure(outputs.tree, "its binaries"), directory / "tree", workspace_.runner);
  outputs.other_files = own_files_of(*outputs.tree);
  return outputs;
}

void Maker::remove_stages(bool keeps_last) const {
  for (const auto& directory : list_directory(workspace_.directory / "stages")) {
    if (!keeps_last || !has(last_stages_, directory.filename().string())) remove_tree(directory);
  }
}

}  // namespace pgo
