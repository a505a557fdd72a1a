#pragma once

#include <string>
#include <vector>

// The work that gives a stand-in tool its profile.
unsigned ponder(const std::vector<std::string>& words);
// Runs the real tool of that name, and returns its exit status.
int forward(const std::string& tool, std::vector<std::string> arguments);
// The directory above this program's own.
std::string home();
std::string base_name(const std::string& path);
