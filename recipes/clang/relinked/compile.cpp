#include "compile.hpp"

#include <clang/Basic/Stack.h>
#include <clang/Basic/Version.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/TextDiagnosticBuffer.h>
#include <clang/FrontendTool/Utils.h>
#include <llvm/Support/BuryPointer.h>
#include <llvm/Support/TimeProfiler.h>
#include <llvm/Support/Timer.h>
#include <llvm/Support/VirtualFileSystem.h>
#if __has_include(<clang/CodeGen/ObjectFilePCHContainerWriter.h>)
#include <clang/CodeGen/ObjectFilePCHContainerWriter.h>
#include <clang/Serialization/ObjectFilePCHContainerReader.h>
#else
#include <clang/CodeGen/ObjectFilePCHContainerOperations.h>
#endif

namespace {

// Reading the arguments can give messages, but how messages are shown is itself among the arguments.
bool set_up(clang::CompilerInstance& compiler, const char* program, llvm::ArrayRef<const char*> arguments) {
  clang::TextDiagnosticBuffer early_messages;
#if CLANG_VERSION_MAJOR >= 21
  clang::DiagnosticOptions options;
#else
  auto* options = new clang::DiagnosticOptions;
#endif
  clang::DiagnosticsEngine early(new clang::DiagnosticIDs, options, &early_messages, false);
  const bool understood =
      clang::CompilerInvocation::CreateFromArgs(compiler.getInvocation(), arguments, early, program);
#if CLANG_VERSION_MAJOR >= 22
  compiler.createVirtualFileSystem(llvm::vfs::getRealFileSystem(), &early_messages);
  compiler.createDiagnostics();
#elif CLANG_VERSION_MAJOR >= 20
  compiler.createDiagnostics(*llvm::vfs::getRealFileSystem());
#else
  compiler.createDiagnostics();
#endif
  early_messages.FlushDiagnostics(compiler.getDiagnostics());
  return understood;
}

}  // namespace

int compile(const char* program, llvm::ArrayRef<const char*> arguments) {
  clang::noteBottomOfStack();
  auto compiler = std::make_unique<clang::CompilerInstance>();
  // For -gmodules.
  compiler->getPCHContainerOperations()->registerWriter(std::make_unique<clang::ObjectFilePCHContainerWriter>());
  compiler->getPCHContainerOperations()->registerReader(std::make_unique<clang::ObjectFilePCHContainerReader>());
  if (!set_up(*compiler, program, arguments)) return 1;

  const clang::FrontendOptions& options = compiler->getFrontendOpts();
  if (!options.TimeTracePath.empty()) llvm::timeTraceProfilerInitialize(options.TimeTraceGranularity, program);
  bool succeeded = clang::ExecuteCompilerInvocation(compiler.get());
  llvm::TimerGroup::printAll(llvm::errs());
  llvm::TimerGroup::clearAll();
  if (llvm::timeTraceProfilerEnabled()) {
    succeeded = !llvm::errorToBool(llvm::timeTraceProfilerWrite(options.TimeTracePath, "")) && succeeded;
    llvm::timeTraceProfilerCleanup();
  }
  // Freeing the syntax tree just before the process ends would only take time.
  if (options.DisableFree) llvm::BuryPointer(std::move(compiler));
  return succeeded ? 0 : 1;
}
