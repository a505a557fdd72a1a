#include "driver/compiler/compiler_call.hpp"

#include "driver/tools/cmake_project.hpp"

namespace pgo {
namespace {

bool takes_value(const std::string& option) {
  static const Strings options{
      "-o",      "-I",         "-D",        "-U",        "-L",           "-l",          "-x",
      "-MF",     "-MT",        "-MQ",       "-include",  "-include-pch", "-imacros",    "-isystem",
      "-iquote", "-idirafter", "-isysroot", "-Xclang",   "-Xlinker",     "-Xassembler", "-Xpreprocessor",
      "-mllvm",  "--param",    "-target",   "--sysroot", "-T",           "-u",          "-z",
      "-e",      "-B"};
  return has(options, option);
}

bool is_for_the_linker(const std::string& option) {
  return option.starts_with("-l") || option.starts_with("-L") || option.starts_with("-Wl,") ||
         option.starts_with("-fuse-ld=") || option.starts_with("-static") ||
         has({"-Xlinker", "-T", "-u", "-z", "-e", "-shared", "-rdynamic", "-pie", "-no-pie", "-s", "-r"}, option);
}

}  // namespace

CompilerCall::CompilerCall(const Strings& arguments) : words(arguments) {
  bool has_other_inputs = false;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const Strings option = takes_value(word) && i + 1 < words.size() ? Strings{word, words[++i]} : Strings{word};
    if (word.starts_with("-o"))
      output = option.size() > 1 ? option[1] : word.substr(2);
    else if (!word.starts_with('-') && cmake::is_c_family_source(word))
      sources.push_back(word);
    else if (!word.starts_with('-'))
      has_other_inputs = true;
    else if (word != "-c" && !is_for_the_linker(word))
      append(options, option);
    // A response file may hold anything.
    if (word.starts_with('@')) options.push_back(word);
  }
  const auto stops_early = [](const std::string& word) {
    return has({"-E", "-S", "-M", "-MM", "-fsyntax-only", "-###", "-"}, word);
  };
  if (std::ranges::any_of(words, stops_early)) return;
  if (output.ends_with(".gch") || output.ends_with(".pch"))
    action = Action::precompile;
  else if (!has(words, "-c"))
    action = sources.empty() && !has_other_inputs && output.empty() ? Action::other : Action::link;
  else if (!sources.empty() && (!has_other_inputs || sources.size() == 1))
    action = Action::compile;
  if (action == Action::link && output.empty()) output = "a.out";
}

std::string CompilerCall::object_of(const std::string& source) const {
  const std::string stem = fs::path(source).stem();
  if (action == Action::compile) return output.empty() ? stem + ".o" : output;
  const auto is_namesake = [&](const fs::path& other) { return other.stem() == stem; };
  const auto earlier = std::count_if(sources.begin(), std::ranges::find(sources, source), is_namesake);
  return fmt::format("{}-{}{}.o", output, stem, earlier > 0 ? std::to_string(earlier) : "");
}

Strings CompilerCall::compile_arguments(const std::string& source, const std::string& object,
                                        const Strings& more) const {
  Strings arguments = options;
  append(arguments, more);
  append(arguments, {"-o", object, "-c", source});
  return arguments;
}

Strings CompilerCall::link_arguments() const {
  Strings arguments;
  for (size_t i = 0; i < words.size(); ++i) {
    // Drop -x, or the compiler would read the objects as source files.
    if (words[i].starts_with("-x") && (i == 0 || !takes_value(words[i - 1])))
      i += words[i] == "-x" ? 1 : 0;
    else
      arguments.push_back(has(sources, words[i]) ? object_of(words[i]) : words[i]);
  }
  return arguments;
}

}  // namespace pgo
