#pragma once

#include "driver/engine/stage.hpp"

namespace pgo {

const StageKinds& stage_kinds();

std::unique_ptr<Stage> make_build_stage(const std::string& name, const Fields& fields);
std::unique_ptr<Stage> make_prebuilt_stage(const std::string& name, const Fields& fields);
std::unique_ptr<Stage> make_train_stage(const std::string& name, const Fields& fields);
std::unique_ptr<Stage> make_import_stage(const std::string& name, const Fields& fields);
std::unique_ptr<Stage> make_bolt_stage(const std::string& name, const Fields& fields);
std::unique_ptr<Stage> make_test_stage(const std::string& name, const Fields& fields);
std::unique_ptr<Stage> make_tune_stage(const std::string& name, const Fields& fields);
std::unique_ptr<Stage> make_benchmark_stage(const std::string& name, const Fields& fields);
std::unique_ptr<Stage> make_install_stage(const std::string& name, const Fields& fields);
std::unique_ptr<Stage> make_command_stage(const std::string& name, const Fields& fields);

}  // namespace pgo
