#include "stages/tune/maker.hpp"

#include "driver/build_system/mirror.hpp"
#include "driver/tools/bolt.hpp"
#include "driver/util/machine.hpp"
#include "driver/util/resources.hpp"
#include "stages/bolt/rewrite.hpp"
#include "stages/train/train.hpp"
#include "stages/tune/linkage.hpp"

namespace pgo {
namespace {

constexpr const char* stage_in_messages = "the candidate";

std::string short_hash(std::string_view text) { return hash_text(text).substr(0, 8); }

// A profile of the same binaries is made once.
Profile kept_profile(const fs::path& directory, const std::string& identity, const std::function<Outputs()>& training) {
  const fs::path file = directory / "trained.json";
  Json state = load_json(file);
  if (state["identity"].text() != identity) {
    fresh_directory(directory);
    state = Json::object({{"identity", identity}, {"outputs", training().to_json()}});
    write_file(file, state.dump());
  }
  const Outputs outputs = Outputs::from_json(state["outputs"]);
  return require_figure(outputs.profile, "a profile");
}

Variant compiled_part(Variant variant) {
  variant.helpers.clear();
  variant.bolt_flags.reset();
  // Code that was compiled with -fno-pie must be linked with -no-pie.
  variant.program_link_flags = has(variant.program_flags, "-fno-pie") ? Strings{"-no-pie"} : Strings{};
  return variant;
}

}  // namespace

fs::path Maker::build_directory(const Variant& variant) const {
  // Relocating a profile knows a generated file by the "stages/NAME/build" in its path.
  return workspace_.directory / "stages" / short_hash(variant.compilation());
}

Workspace Maker::in(const fs::path& directory) const {
  fs::create_directories(directory);
  Workspace other = workspace_;
  other.directory = directory;
  return other;
}

fs::path Maker::compile_helper(const Strings& helper) const {
  std::string text;
  for (const auto& macro : helper | std::views::drop(1)) text += fmt::format("#define {}\n", macro);
  text += embedded_files().at("caches/" + helper.at(0));
  // The source is kept beside the object, where `export` finds it.
  const fs::path source = workspace_.directory / "helpers" / (short_hash(text) + "-" + helper[0]);
  fs::path object = fs::path(source).replace_extension(".o");
  if (is_file(object)) return object;
  write_file(source, text);
  workspace_.runner.require(
      "helper", {{workspace_.toolchain->tool("clang"), "-O2", "-fPIC", "-c", source.filename(), "-o", object},
                 {},
                 source.parent_path()});
  return object;
}

// As LLVM's -forceattrs-csv-path reads it.
fs::path Maker::list_of_opaque_functions(const Variant& variant) {
  Variant usual = variant;
  usual.without_jump_tables = false;
  const fs::path known = build_directory(usual) / "opaque.json";
  if (!is_file(known)) {
    usual.bolt_flags = Strings{};
    make(usual, workspace_.directory / "candidates/with-jump-tables");
  }
  std::string list;
  for (const auto& function : load_json(known).texts()) list += function + ",no-jump-tables=true\n";
  if (list.empty()) fail(codes::skipped_functions, "BOLT can follow every jump that ran", "Do without this lever.");
  fs::path file = workspace_.directory / "helpers" / (short_hash(list) + ".csv");
  write_if_changed(file, list);
  return file;
}

BuildRequest Maker::request_for(const Variant& variant, const fs::path& directory) {
  BuildRequest request = inputs_.request_in(directory);
  // These checks were done for the starting build already.
  request.is_delivered = request.doubts_profile = false;
  CodeOptions& code = request.spec.code;
  append(code.flags, variant.flags);
  append(code.link_flags, variant.link_flags);
  code.program_flags = variant.program_flags;
  append(code.program_link_flags, variant.program_link_flags);
  for (const auto& helper : variant.helpers)
    code.program_link_flags.insert(code.program_link_flags.begin(), compile_helper(helper));
  for (const auto& binary : inputs_.start.binaries) {
    // Without PIE, every program must be linked to match its objects.
    if (binary.executable && (binary.optimized || !variant.program_flags.empty()))
      code.programs.push_back(binary.target);
  }
  if (variant.with_gcc) {
    code.is_gcc = true;
    code.use_lld = code.shares_front_end = false;
  }
  if (!variant.lto.empty()) code.lto = variant.lto;
  if (variant.without_jump_tables)
    append(code.flags, {"-mllvm", "-forceattrs-csv-path=" + list_of_opaque_functions(variant).string()});
  if (variant.bolt_flags) code.required.needs[Need::relocations] = "BOLT";
  code.required.needs.try_emplace(Need::build_id, "tuning");
  return request;
}

Outputs Maker::build_with(const Variant& variant, const BuildRequest& request, const fs::path& directory) {
  Workspace place = in(directory);
  if (variant.with_gcc) {
    if (!gcc_) gcc_ = Toolchain::choose("gcc\n" + workspace_.toolchain->spec(), {});
    place.toolchain = &*gcc_;
  }
  return build(request, place);
}

// For the variants that cannot use the start's profile as it is.
Profile Maker::own_profile(const Variant& variant) {
  const ProfileKind kind = variant.with_gcc ? ProfileKind::gcc : ProfileKind::cs;
  const fs::path directory = build_directory(variant).string() + "-counting";
  return kept_profile(directory / "training", inputs_.start.digest, [&] {
    BuildRequest request = request_for(compiled_part(variant), directory);
    request.spec.code.instrument = kind;
    if (variant.with_gcc) {
      request.profile.reset();
      request.spec.code.profile.reset();
      request.spec.code.lto.clear();
    }
    if (auto& profile = request.spec.code.profile) profile->untrained_targets.clear();
    const Outputs counting = build_with(variant, request, directory);
    return train({.bound = inputs_.training,
                  .tree = require_figure(counting.tree, "its binaries"),
                  .tree_stage = stage_in_messages,
                  .kind = kind,
                  .method = Method::instrument},
                 in(directory / "training"));
  });
}

Outputs Maker::build_variant(const Variant& variant) {
  const fs::path directory = build_directory(variant);
  BuildRequest request = request_for(variant, directory);
  if (auto& use = request.spec.code.profile; use && (variant.context_sensitive || variant.with_gcc)) {
    const Profile& profile = request.profile.emplace(own_profile(variant));
    use->kind = profile.kind;
    use->file = variant.with_gcc ? profile.largest_file : directory / "profile" / profile.largest_file.filename();
  }
  return build_with(variant, request, directory);
}

Profile Maker::bolt_profile(const Tree& tree, const fs::path& directory) {
  std::string identity;
  for (const auto& binary : tree.optimized()) identity += workspace_.hashes.of(binary.file);
  return kept_profile(directory, identity, [&] {
    Obstacles obstacles = Obstacles::here(ProfileKind::bolt);
    obstacles.instrument = [&]() -> std::string {
      if (const Linkage linkage(tree); linkage.has_programs && !linkage.is_dynamic) return "the program is static";
      return lack_of_memory_to_instrument(tree);
    };
    return train({.bound = inputs_.training,
                  .tree = tree,
                  .tree_stage = stage_in_messages,
                  .kind = ProfileKind::bolt,
                  .method = choose_method(Method::automatic, ProfileKind::bolt, obstacles).method,
                  .continuous = inputs_.training.workload.has_server(),
                  .may_sample = true,
                  .budget = inputs_.sampling_budget,
                  .bolt_runtime = inputs_.bolt_runtime,
                  .bolt_exclusions = inputs_.bolt_exclusions},
                 in(directory));
  });
}

Outputs Maker::make(const Variant& variant, const fs::path& directory) {
  if (variant.with_gcc && variant.needs_clang())
    fail(codes::lever_rejected, "it has both GCC and a lever that needs clang", "Do without one of the two.");
  Outputs built = build_variant(variant);
  const Tree tree = require_figure(built.tree, "its binaries");
  if (!variant.bolt_flags) {
    const Tree mirror = make_mirror(tree, directory / "tree", workspace_.runner);
    return {.tree = mirror, .other_files = own_files_of(mirror), .reads = built.reads};
  }
  const Profile profile = bolt_profile(tree, directory / "training");
  Strings flags = bolt::default_flags();
  // Huge pages for code need the alignment that this flag drops.
  if (std::ranges::none_of(variant.helpers, [](const Strings& helper) { return helper[0] == "huge-code.c"; }))
    flags.emplace_back("-no-huge-pages");
  append(flags, *variant.bolt_flags);
  Strings opaque;
  Outputs outputs = rewrite({tree, profile, flags, inputs_.bolt_exclusions, stage_in_messages, stage_in_messages},
                            in(directory), &opaque);
  // Only the compiler's profile tells whether they ran, since BOLT cannot count in them.
  const fs::path& compiled_with = tree.origin.profile;
  Strings ran;
  for (const auto& function : compiled_with.empty() ? profile.counts() : load_counts(counts_file_of(compiled_with)))
    ran.emplace_back(bare_symbol(function.name));
  std::erase_if(opaque, [&](const std::string& function) { return !has(ran, function); });
  write_file(build_directory(variant) / "opaque.json", Json(opaque).dump());
  outputs.fit.reset();
  outputs.reads = built.reads;
  return outputs;
}

void Maker::remove_builds_but(const std::optional<Variant>& kept) const {
  for (const auto& directory : list_directory(workspace_.directory / "stages")) {
    if (!kept || !directory.string().starts_with(build_directory(*kept).string())) remove_tree(directory);
  }
}

}  // namespace pgo
