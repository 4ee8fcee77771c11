#include "cli/program.h"

int main(int argc, char** argv) { return barge::cli::run_program({argv, argv + argc}); }
