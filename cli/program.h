#pragma once

#include <string>
#include <vector>

namespace barge::cli {

// Runs the command that `arguments` name, the program's own name first, and returns the exit code.
int run_program(const std::vector<std::string>& arguments);

}  // namespace barge::cli
