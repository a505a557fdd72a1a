// pgo-launcher stands in front of the compiler and the linker in the driver's builds.
//
//   pgo-launcher link [--keep-symbols] [--keep-build-id] -- COMMAND...
//   pgo-launcher compile --list=ir|frontend|sample -- COMMAND...
//
// It runs once for each file, so it loads as little as it can.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "driver/formats/function_list.hpp"
#include "driver/tools/link_flags.hpp"
#include "driver/util/command.hpp"

namespace pgo {
namespace {

struct Captured {
  int status = 0;  // as a shell reports it
  std::string text;
};

Captured capture(const Strings& command, int stream) {
  const Descriptor memory(memfd_create("output", MFD_CLOEXEC));
  const pid_t pid = fork();
  if (pid == 0) {
    dup2(memory.get(), stream);
    replace_process(command);
  }
  int status = 0;
  if (pid < 0 || waitpid(pid, &status, 0) < 0) throw_errno("cannot run", command[0]);
  Captured result{WEXITSTATUS(status), read_file(fmt::format("/proc/self/fd/{}", memory.get()))};
  if (WIFSIGNALED(status)) {
    result.status = 128 + WTERMSIG(status);
    result.text +=
        fmt::format("unable to execute command: {} (it failed due to signal)\n", strsignal(WTERMSIG(status)));
  }
  return result;
}

// Only IR profiles have a trace option. For the others, the list is read from what the front end alone gives.
Strings front_end_command(const Strings& compile, bool instrumented) {
  Strings command;
  for (size_t i = 0; i < compile.size(); ++i) {
    const std::string& word = compile[i];
    if (word == "-o" || word == "-MF" || word == "-MT")
      ++i;
    else if (word != "-c" && word != "-MD" && !word.starts_with("-fprofile-use="))
      command.push_back(word);
  }
  if (instrumented) command.emplace_back("-fprofile-instr-generate");
  append(command, {"-w", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", "-"});
  return command;
}

int compile(const Strings& options, const Strings& command) {
  const auto flag = std::find(command.rbegin(), command.rend(), "-o");
  if (flag == command.rend() || flag == command.rbegin() || has(command, "-emit-pch")) replace_process(command);

  Captured messages = capture(command, STDERR_FILENO);
  std::string list = take_traced_functions(messages.text);
  fmt::print(stderr, "{}", messages.text);
  if (messages.status != 0) return messages.status;
  if (!has(options, "--list=ir")) {
    const bool counters = has(options, "--list=frontend");
    const Captured ir = capture(front_end_command(command, counters), STDOUT_FILENO);
    if (ir.status != 0) return ir.status;
    list = counters ? functions_in_instrumented_ir(ir.text) : lines_in_ir(ir.text);
  }
  const fs::path file = function_list_of(*flag.base());
  fs::remove(file);
  append_file(file, list);
  return 0;
}

int launch(const Strings& arguments) {
  const auto separator = std::ranges::find(arguments, "--");
  if (separator == arguments.end() || separator + 1 == arguments.end()) {
    fmt::print(stderr, "pgo-launcher is a helper of pgo-driver, and is not meant to be run by hand.\n");
    return 2;
  }
  const Strings options(arguments.begin(), separator);
  Strings command(separator + 1, arguments.end());
  if (has(options, "compile")) return compile(options, command);
  drop_harmful_link_flags(command, {has(options, "--keep-symbols"), has(options, "--keep-build-id")});
  replace_process(command);
}

}  // namespace
}  // namespace pgo

int main(int argc, char** argv) {
  try {
    return pgo::launch({argv + 1, argv + argc});
  } catch (const std::exception& problem) {
    std::fprintf(stderr, "pgo-launcher: %s\n", problem.what());
    return 1;
  }
}
