// C sources that one of the driver's changes breaks. Each defines `int broken(void)`.
#pragma once

#include "tests/support/driver_test.hpp"

namespace pgo {

// Only at link time does the compiler see that nothing writes to the variable.
inline constexpr const char* lto_fault =
    "int never_written = 1;\n"
    "__attribute__((noinline)) int broken(void) { return __builtin_constant_p(never_written); }\n";

// A function that the training never runs moves to a section for cold code, behind its neighbour.
// It needs "untrained": "small".
inline constexpr const char* profile_fault =
    "int never_run(int x) { return x * 7; }\n"
    "int also_never_run(int x) { return x * 9; }\n"
    "__attribute__((section(\".text\"))) int neighbour(int x) { return x * 5; }\n"
    "int (*volatile pair[2])(int) = {never_run, neighbour};\n"
    "int broken(void) { return (char*)pair[0] > (char*)pair[1]; }\n";

// BOLT removes the no-op.
inline constexpr const char* bolt_fault =
    "__asm__(\".text\\n.globl fragile\\n.type fragile,@function\\nfragile: .byte 0x66, 0x90\\n"
    "xor %eax, %eax\\nret\\n.size fragile, .-fragile\");\n"
    "int fragile(void);\n"
    "int (*volatile address)(void) = fragile;\n"
    "int broken(void) { return address() + (*(volatile unsigned char*)address != 0x66); }\n";

// The program calls `broken`, and prints the answer. With the argument "check" it aborts if that is true.
class PlantedFault : public DriverTest {
 protected:
  PlantedFault() { runs_trials_ = true; }
  // The fault is in the file part<place>.c. Each other part has one function.
  void plant(std::string_view fault, int parts = 3, int place = 1) const;
  // The stage "check" tests `stage`.
  void checked_recipe(const std::string& builtin, const std::string& stage, const std::string& changes = "{}") const;

  Outcome bisect() const { return driver({"bisect", "--work-dir", "work", "--json", "-j", "2"}); }
  // Runs a recipe that extends recipe.json with the cure.
  Outcome run_with(const Json& cure) const;
  // Of a copy of the reproducer, which then is all there is.
  int repeat() const;
  static Finding error_of(const Outcome& outcome);
};

}  // namespace pgo
