#include "stages/kinds.hpp"

namespace pgo {

const StageKinds& stage_kinds() {
  static const StageKinds kinds{
      {"build", make_build_stage},     {"train", make_train_stage},     {"import", make_import_stage},
      {"bolt", make_bolt_stage},       {"test", make_test_stage},       {"benchmark", make_benchmark_stage},
      {"install", make_install_stage}, {"command", make_command_stage}, {"prebuilt", make_prebuilt_stage},
      {"tune", make_tune_stage},
  };
  return kinds;
}

}  // namespace pgo
