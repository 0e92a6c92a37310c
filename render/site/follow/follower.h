/* Runs the indexer: once to the end, or on a thread of its own for as long as a server lives. */
#pragma once

#include "render/site/index/index.h"

/* Scans the whole site, and purges what changed. */
bool follower_catch_up(struct index_slot *slot, struct cache *cache, struct error *error);

struct follower;

/* Does the same in the background, and then follows each change. It logs its own failures. */
bool follower_start(struct index_slot *slot, struct cache *cache, struct follower **follower,
                    struct error *error);

/* Has it look now whether the tree was replaced. Any thread. */
void follower_wake(struct follower *follower);

/* Does nothing for NULL. */
void follower_stop(struct follower **follower);
