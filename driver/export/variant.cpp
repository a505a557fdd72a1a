#include "driver/export/variant.hpp"

#include <cmath>

#include "driver/compiler/flags.hpp"
#include "driver/compiler/gcc_profile.hpp"
#include "driver/formats/counter_text.hpp"
#include "driver/formats/elf.hpp"
#include "driver/formats/gcov.hpp"
#include "driver/profile/unique_names.hpp"
#include "driver/tools/notrack.hpp"
#include "driver/tools/profdata.hpp"
#include "driver/util/hash.hpp"
#include "driver/util/resources.hpp"
#include "driver/util/shell.hpp"

namespace pgo {
namespace {

class VariantWriter {
 public:
  VariantWriter(const VariantRequest& request, const SourceTable& table, fs::path work_dir, fs::path out,
                const fs::path& scratch)
      : request_(request),
        table_(table),
        work_dir_(std::move(work_dir)),
        out_(std::move(out)),
        text_(scratch / "profile.txt"),
        runner_(scratch, silent_, 1) {}

  Json write() {
    const auto& rows = table_.rows();
    if (!rows.empty() && std::ranges::count(rows, "none", &SourceTable::Row::level) == std::ssize(rows)) {
      fail(codes::unoptimized_build, "no file was compiled with optimization, so an export would change nothing",
           R"(Give the project -O2, or add "flags": ["-O2"] to the recipe's project. Then run it again.)");
    }
    fs::create_directories(out_);
    if (made_.profile.extension() == gcov_text_ending)
      write_gcc_counters();
    else if (has_samples())
      write_samples();
    else if (!made_.profile.empty())
      write_clang_counters();
    write_file(out_ / "files.tsv", file_table());
    write_file(out_ / "settings.sh", settings());
    entry_.set("build_stage", made_.build_stage);
    if (!counts_.empty()) entry_.set("profile", in_export(counts_));
    if (request_.speedup) entry_.set("speedup", std::round(*request_.speedup * 100) / 100);
    return entry_;
  }

 private:
  fs::path in_export(const fs::path& name) const { return "data" / out_.filename() / name; }
  bool has_samples() const { return has(made_.compile_flags, "-fprofile-sample-use=" + made_.profile.string()); }

  // CMake names the object of a file outside its project by that file's whole path.
  std::string object_name(const SourceTable::Row& row) const {
    const Paths tops{tree_.compiled_source(), tree_.origin.build_directory};
    const bool is_inside =
        std::ranges::any_of(tops, [&](const fs::path& top) { return is_within(row.command.source, top); });
    const bool tells_its_path = row.name.starts_with("outside/") || (!row.command.target.empty() && !is_inside);
    return tells_its_path ? row.name + "." + row.command.target : row.object;
  }

  // A file that the project compiles for another goal than the rest is left as it is.
  const char* role_of(const SourceTable::Row& row) const {
    if (row.level != level_) return "plain";
    return has(made_.untrained_targets, row.command.target) ? "untrained" : "compile";
  }

  void write_gcc_counters() {
    GcovProfile trained = GcovProfile::load(made_.profile);
    GcovProfile exported{trained.version, trained.largest_count};
    write_call_targets(trained);
    // With partial training, GCC treats a function without counts like one that has only zeros.
    const bool omits_untrained = has(made_.compile_flags, "-fprofile-partial-training");
    for (const auto& row : table_.rows()) {
      for (auto& function : trained.objects[trained.entry_for(row.object)]) {
        function.call_ids.clear();
        if (!omits_untrained || function.count() > 0) exported.objects[object_name(row)].push_back(function);
      }
    }
    for (const auto& [object, functions] : exported.objects) counted_objects_.insert(object);
    counts_ = fmt::format("counters{}", gcov_text_ending);
    write_file(out_ / counts_, exported.to_text());
  }

  // From these, a plain build works out the call ids that its own paths give.
  void write_call_targets(const GcovProfile& trained) const {
    const std::set<uint64_t> ids = ids_of_call_targets(trained);
    std::string text;
    for (const auto& row : table_.rows()) {
      const auto functions = trained.objects.find(trained.entry_for(row.object));
      if (functions == trained.objects.end()) continue;
      for (const auto& target : call_targets_in(row.command, functions->second, ids)) {
        const std::string file = replace_all(table_.portable(target.file), "../source/", "../");
        // Any other whole path is the user's own affair.
        if (file.starts_with('/') || object_name(row) != row.object) continue;
        text += fmt::format("{}\t{}\t{}\t{}\n", target.id_in_profile, target.line, file,
                            table_.portable(join(target.other_parts, "\t")));
      }
    }
    if (!text.empty()) write_file(out_ / "calls.tsv", text);
  }

  // As text, which every release of LLVM reads, and in which a script can put the checkout's path.
  void write_clang_counters() {
    Profdata(request_.toolchain, runner_, text_.parent_path()).write_text({{made_.profile}}, text_);
    std::map<std::string, Strings, std::less<>> names;
    for (const auto& row : table_.rows()) add_once(names[row.spelling], row.name);
    for (const auto& file : files_in_counter_text(text_)) {
      if (file.starts_with('/')) names.try_emplace(file, Strings{table_.name_of(file)});
    }
    rename_files_in_counter_text(text_, names);
    counts_ = "counters.proftext";
    copy_text(counts_, [](std::string_view line) { return line.starts_with('#') ? "" : fmt::format("{}\n", line); });
  }

  // The suffixes of static functions are hashes of this checkout's paths, so they are dropped.
  void write_samples() {
    runner_.require("text",
                    {{request_.toolchain.profile_tool(), "merge", "--sample", "--text", "-o", text_, made_.profile}});
    counts_ = "samples.txt";
    copy_text(counts_, [](std::string_view line) { return with_new_suffixes(line, {{"", ""}}) + "\n"; });
  }

  void copy_text(const std::string& name, const std::function<std::string(std::string_view line)>& edit) const {
    AtomicFile out(out_ / name);
    for_each_line(text_, [&](std::string_view line) { out.write(edit(line)); });
    out.commit();
  }

  // Unlike BOLT's usual form, this one has hashes of the blocks, by which it can follow a function that has changed.
  std::string write_layout(const Binary& binary, const fs::path& counts) {
    const fs::path linked = tree_.origin.build_directory / binary.file.lexically_relative(tree_.directory);
    const bolt::Input input(linked, runner_);
    runner_.require("layout", {{request_.toolchain.tool("llvm-bolt"), input.file(), "-data=" + counts.string(), "-o",
                                "/dev/null", "-w", text_}});
    const std::string name = binary.target + ".yaml";
    copy_text(name, [](std::string_view line) {
      return line.starts_with("  binary-name:") ? "  binary-name: input\n" : fmt::format("{}\n", line);
    });
    write_file(out_ / spare_header_source, embedded_files().at(std::string("caches/") + spare_header_source));
    // With no other profile, `export --check` goes by this one.
    if (counts_.empty()) {
      write_file(out_ / (binary.target + ".fdata"), read_file(counts));
      entry_.member("rewrites").member(binary.target).set("profile", in_export(binary.target + ".fdata"));
    }
    return name;
  }

  // For each compile: the file, its role, whether it is PIC, its object, its spelling, its hash and its own flags.
  std::string file_table() const {
    std::map<std::pair<std::string, std::string>, Strings> own_flags;
    for (const auto& exception : made_.exceptions) {
      for (const auto& file : exception.files) own_flags[{exception.target, table_.name_of(file)}] = exception.flags;
    }
    Strings with_counts;
    Strings others;
    for (const auto& row : table_.rows()) {
      const Strings& words = row.command.arguments;
      const std::string spelling = row.name.starts_with("outside/") ? row.name : table_.portable(row.spelling);
      const std::string line = fmt::format("{}\t{}\t{:d}\t{}\t{}\t{}\t{}\n", row.name, role_of(row),
                                           has(words, "-fPIC") || has(words, "-fpic"), object_name(row),
                                           replace_all(spelling, "../source/", "../"),
                                           has_samples() ? hash_file(row.command.source).substr(0, 16) : "-",
                                           join(own_flags[{row.command.target, row.name}], " "));
      // The first row of a file is taken.
      const bool has_counts = counted_objects_.contains(object_name(row)) ||
                              (counted_objects_.empty() && !has(made_.untrained_targets, row.command.target));
      (has_counts ? with_counts : others).push_back(line);
    }
    return join(with_counts, "") + join(others, "");
  }

  // Files that the run made and that a flag names are copied into the export. For an object, its source is copied.
  std::string word_for(std::string flag) {
    if (!made_.profile.empty()) flag = replace_all(flag, made_.profile.string(), "@PROFILE@");
    const size_t start = flag.find(work_dir_.string() + "/");
    const fs::path file = start == std::string::npos ? "" : flag.substr(start);
    const fs::path kept = file.extension() == ".o" ? fs::path(file).replace_extension(".c") : file;
    if (is_file(kept)) {
      write_file(out_ / kept.filename(), read_file(kept));
      flag = flag.substr(0, start) + (kept == file ? "@DATA@/" : "@PREPARED@/") + file.filename().string();
    } else if (flag.starts_with('/') && contains(flag, "/lib") && !is_within(flag, table_.root()) && is_file(flag)) {
      add_once(libraries_, fs::path(flag).filename());
      flag = "@PREPARED@" / fs::path(flag).filename();
    }
    flag = table_.portable(flag);
    const std::string home = environment_value("HOME").value_or("/") + "/";
    if (home.size() > 2 && contains(flag, home) && !contains(flag, "@" + home)) {
      fail(codes::invalid_recipe, fmt::format("the flag {} names a directory of yours, which an export must not", flag),
           "Move the file into the checkout, or give the path to the project's own build and not to the recipe's "
           "flags.");
    }
    std::string word = "'" + replace_all(flag, "'", R"('\'')") + "'";
    for (const auto& [mark, variable] : {std::pair{"@PROFILE@", "profile"},
                                         {"@DATA@", "data"},
                                         {"@PREPARED@", "prepared"},
                                         {"@ROOT@", "root"},
                                         {"@BUILD@", "build"}})
      word = replace_all(word, mark, fmt::format("'\"${}\"'", variable));
    return word;
  }

  // It runs its arguments as a command, with the flags at the end.
  std::string function(const char* name, const Strings& flags) {
    std::string text = fmt::format("with_{}_flags() {{ \"$@\"", name);
    for (const auto& flag : flags) text += " " + word_for(flag);
    return text + "; }\n";
  }

  std::string describe_binaries() {
    std::string text = "describe_binary() {\n  case $1 in\n";
    for (const auto& binary : tree_.binaries) {
      const std::string name = binary.file.filename();
      text += fmt::format("    {})\n      is_known=1 is_program={}\n", shell_quote(name.substr(0, name.find(".so"))),
                          has(made_.programs, binary.target) ? "1" : "");
      if (const auto rewrite = made_.rewrites.find(binary.target); rewrite != made_.rewrites.end())
        text += fmt::format("      layout={}\n      {}", shell_quote(write_layout(binary, rewrite->second.profile)),
                            function("bolt", rewrite->second.flags));
      text += "      ;;\n";
    }
    return text + "  esac\n}\n";
  }

  std::string settings() {
    const Compiler::Traits& compiler = Compiler::of(made_.compiler).traits();
    const bool has_lto = contains(join(made_.compile_flags, " "), "-flto");
    // With machine code beside the bitcode, any linker can use an object. libtool passes on only the last of these.
    const bool is_fat = has_lto && compiler.has_llvm_back_end;
    const Strings fat = is_fat ? Strings{"-ffat-lto-objects"} : Strings{};
    const Strings fat_link = is_fat ? Strings{"-ffat-lto-objects", "-Wl,--fat-lto-objects"} : Strings{};
    const Strings quiet = compiler.has_llvm_back_end ? Strings{"-Qunused-arguments"} : Strings{};
    std::string text = function("compile", concatenated({made_.compile_flags, fat, quiet}));
    text += function("untrained", concatenated({made_.untrained_flags, fat, quiet}));
    text += function("executable", made_.program_flags);
    text += function("link", concatenated({made_.link_flags, fat_link, quiet}));
    text += function("program_link", made_.program_link_flags);
    text += describe_binaries();
    const std::map<std::string, std::string> variables{
        {"counts", counts_},
        {"kind", has_samples() ? "sample" : "instr"},
        {"root_from_source", table_.root().lexically_relative(tree_.source)},
        {"trained_for", level_},
        {"adds_level", table_.owes_its_level_to(made_.compile_flags) ? "1" : ""},
        {"trained_on", require_elf(tree_.binaries.at(0).file).architecture},
        {"has_layouts", made_.rewrites.empty() ? "" : "1"},
        {"has_no_pie", has(made_.program_flags, "-fno-pie") ? "1" : ""},
        {"libraries", join(libraries_, " ")}};
    for (const auto& [name, value] : variables) text += fmt::format("{}={}\n", name, shell_quote(value));
    return text;
  }

  const VariantRequest& request_;
  const Tree& tree_ = request_.tree;
  const Optimization& made_ = tree_.origin.optimization;
  const SourceTable& table_;
  std::string level_ = table_.level();
  fs::path work_dir_;
  fs::path out_;
  fs::path text_;
  Progress silent_;
  Runner runner_;
  Json entry_;
  // The name of the file with the compiler's profile; empty if there is none.
  std::string counts_;
  std::set<std::string> counted_objects_;
  Strings libraries_;
};

}  // namespace

std::string variant_name(const Tree& tree) {
  return fmt::format("{}-{}", to_string(tree.origin.optimization.compiler), tree.origin.optimization.release);
}

Json write_variant(const VariantRequest& request, const SourceTable& table, const fs::path& work_dir,
                   const fs::path& directory, const fs::path& scratch) {
  return VariantWriter(request, table, work_dir, directory, scratch).write();
}

}  // namespace pgo
