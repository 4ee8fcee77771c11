#pragma once

// Linux keeps a name and a priority for each thread. A new thread inherits both from its creator.
namespace barge::base {

// `top -H` and `perf` show the name. Never call this on the main thread, whose name is the
// process's.
void name_this_thread(const char* name);

// Lets other programs go first, without the risk of starving that the idle class has. Only root can
// raise a priority again, so call this only on a thread that ends with its work.
void lower_priority_of_this_thread();

// Since Linux 6.12, a thread that asks for short turns gets a core sooner when it wakes up. Its
// share of the time stays the same, and new threads do not inherit this.
void shorten_turns_of_this_thread();

}  // namespace barge::base
