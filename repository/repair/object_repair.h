#pragma once

// Puts sound objects in the place of damaged ones. A missing object is simply stored again. Any
// other object is replaced in one step, or gets a replacement beside it if the store only appends.

#include "repository/repository.h"

namespace barge::repository {

// Whether the store lets this client remove and replace objects.
bool may_remove(transport::Store& store);

// Returns an upload whose bytes will be read as those of `name`.
std::unique_ptr<transport::Upload> begin_rewrite(transport::Store& store,
                                                 const transport::ObjectName& name);

void rewrite_object(const Repository& repository, const transport::ObjectName& name,
                    base::Bytes content, Secrecy secrecy);

// Rewrites the object from its parity or from a replacement, if it needs that. No key is used.
// Returns whether it was rewritten. Throws `damaged` if the object cannot be read.
bool heal_object(const ObjectReader& objects, const transport::ObjectName& name);

// Makes the frames of `source` the object `name`. A replacement is then removed.
void rewrite_from(const ObjectReader& objects, const transport::ObjectName& name,
                  const ObjectSource& source);

// Makes a damaged object count as missing.
void give_up_object(transport::Store& store, const transport::ObjectName& name);

}  // namespace barge::repository
