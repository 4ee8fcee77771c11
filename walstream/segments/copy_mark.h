#pragma once

#include <string>

#include "archive/repository/repository.h"

// A restored copy has its source's system identifier, and a newer timeline. The mark keeps it out
// of any repository that holds its source, where later restores would follow it.
namespace barge::walstream {

// The setting in which a copy carries it.
inline constexpr const char* copy_mark_setting = "barge.restored_from";

// Different for each call. The `origin` is a repository's id or a word, and only for people.
std::string new_copy_mark(const std::string& origin);

// The name of the object that says that the copy was adopted.
transport::ObjectName adoption_name(const std::string& mark);

// Claims the repository for a cluster, whose `mark` is empty unless it is a copy. Throws `usage`
// for a copy, unless it is the first to use this repository, or is adopted now or was before.
void admit_cluster(const archive::Repository& repository, const archive::Subject& subject,
                   const std::string& mark, bool adopt);

// So that the second repository accepts what the first does.
void copy_adoptions(const archive::Repository& from, const archive::Repository& to);

}  // namespace barge::walstream
