#pragma once

// Linux keeps a name and a priority for each thread. A new thread inherits both from its creator.
namespace barge::base {

// `top -H` and `perf` show the name. Never call this on the main thread, whose name is the
// process's.
void name_this_thread(const char* name);

// Lets other programs go first, without the risk of starving that the idle class has. Only root can
// raise a priority again, so call this only on a thread that ends with its work.
void lower_priority_of_this_thread(int niceness = 19);

}  // namespace barge::base
