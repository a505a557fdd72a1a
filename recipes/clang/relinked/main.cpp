// The part of clang that is in none of its libraries: main.
#include <clang/Basic/Version.h>
#include <clang/Driver/Compilation.h>
#include <clang/Driver/Driver.h>
#include <clang/Driver/ToolChain.h>
#include <clang/Frontend/CompilerInvocation.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/CrashRecoveryContext.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/VirtualFileSystem.h>
#include <llvm/TargetParser/Host.h>

#include "compile.hpp"

namespace {

using Arguments = llvm::SmallVectorImpl<const char*>;

bool expand_response_files(Arguments& arguments) {
  static llvm::BumpPtrAllocator storage;
  llvm::Error problem =
      llvm::cl::ExpansionContext(storage, llvm::cl::TokenizeGNUCommandLine).expandResponseFiles(arguments);
  if (!problem) return true;
  llvm::errs() << "clang: error: " << llvm::toString(std::move(problem)) << '\n';
  return false;
}

// One back end serves a family of targets: that for x86-64 also compiles 32-bit code, as in some kernels.
bool has_back_end_for(const Arguments& arguments) {
  const auto* option = llvm::find(arguments, llvm::StringRef("-triple"));
  if (arguments.end() - option < 2) return true;
  llvm::Triple triple(option[1]);
  std::string problem;
  return llvm::TargetRegistry::lookupTarget("", triple, problem) != nullptr;
}

// The analyzer may need Z3, and a plug-in needs the shared libraries that it was linked with.
bool needs_libraries(llvm::StringRef argument) {
  return argument == "-analyze" || argument == "-load" || argument.starts_with("-fpass-plugin=");
}

// A step that the driver has planned: -cc1 compiles, and -cc1as assembles.
int run_step(Arguments& arguments) {
  if (!expand_response_files(arguments)) return 1;
  if (llvm::StringRef(arguments[1]) == "-cc1" && has_back_end_for(arguments) &&
      llvm::none_of(arguments, needs_libraries)) {
    llvm::cl::ResetAllOptionOccurrences();
    return compile(arguments[0], llvm::ArrayRef(arguments).drop_front(2));
  }
  // The original does the rest. The assembler's entry point is in no library, and the back ends for other machines
  // would add a third to the memory that BOLT needs.
  const llvm::SmallVector<llvm::StringRef> words(arguments.begin(), arguments.end());
  std::string problem;
  const int status = llvm::sys::ExecuteAndWait(ORIGINAL_CLANG, words, std::nullopt, {}, 0, 0, &problem);
  if (status < 0) llvm::errs() << "clang: error: " << ORIGINAL_CLANG << ": " << problem << '\n';
  return status < 0 ? 1 : status;
}

int run_driver(Arguments& arguments) {
  std::unique_ptr<clang::DiagnosticOptions> parsed = clang::CreateAndPopulateDiagOpts(arguments);
  clang::DiagnosticOptions& settings = *parsed;
#if CLANG_VERSION_MAJOR >= 21
  clang::DiagnosticOptions& options = settings;
#else
  clang::DiagnosticOptions* options = parsed.release();  // counted by its users
#endif
  clang::TextDiagnosticPrinter printer(llvm::errs(), options);
  printer.setPrefix(llvm::sys::path::filename(arguments[0]).str());
  clang::DiagnosticsEngine messages(new clang::DiagnosticIDs, options, &printer, false);
#if CLANG_VERSION_MAJOR >= 20
  clang::ProcessWarningOptions(messages, settings, *llvm::vfs::getRealFileSystem(), false);
#else
  clang::ProcessWarningOptions(messages, settings, false);
#endif

  clang::driver::Driver driver(llvm::sys::fs::getMainExecutable(arguments[0], nullptr),
                               llvm::sys::getDefaultTargetTriple(), messages);
  // The name that it was called by says whether it is clang or clang++.
  const auto name = clang::driver::ToolChain::getTargetAndModeFromProgramName(arguments[0]);
  driver.setTargetAndMode(name);
  if (name.DriverMode != nullptr) arguments.insert(arguments.begin() + 1, name.DriverMode);
  if (name.TargetIsValid) arguments.insert(arguments.begin() + 1, {"-target", name.TargetPrefix.c_str()});
  driver.CC1Main = run_step;
  llvm::CrashRecoveryContext::Enable();

  const std::unique_ptr<clang::driver::Compilation> plan(driver.BuildCompilation(arguments));
  if (!plan || plan->containsError()) return 1;
  llvm::SmallVector<std::pair<int, const clang::driver::Command*>> failures;
  const int status = driver.ExecuteCompilation(*plan, failures);
  return failures.empty() ? status : std::max(failures.front().first, 1);
}

}  // namespace

// The linker puts this in the place of llvm::CreateZ3Solver, which nothing here calls.
extern "C" [[noreturn]] void no_solver() __asm__("__wrap__ZN4llvm14CreateZ3SolverEv");
void no_solver() { llvm::report_fatal_error("this clang has no Z3"); }

int main(int argc, char** argv) {
  const llvm::InitLLVM process(argc, argv);
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::InitializeNativeTargetAsmParser();
  llvm::SmallVector<const char*> arguments(argv, argv + argc);
  if (!expand_response_files(arguments)) return 1;
  return arguments.size() > 1 && llvm::StringRef(arguments[1]).starts_with("-cc1") ? run_step(arguments)
                                                                                   : run_driver(arguments);
}
