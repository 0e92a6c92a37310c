/*
 * The socket under .vpcache/ on which a server with a source answers the other commands: one JSON
 * object each way. Whoever may write to the tree may call.
 */
#pragma once

#include "core/base/json.h"
#include "render/renderer.h"

struct control;

/* Listens in the cache's present tree. The caller holds LOCK_SERVER. */
bool control_start(struct cache *cache, struct renderer *renderer, struct control **control,
                   struct error *error);

/* Call it after renderer_stop, which ends the calls that wait. Does nothing for NULL. */
void control_stop(struct control **control);

/*
 * What a running server knows, which is also what `control_ask_status` returns:
 *
 *   {"pid", "source": {"kind", "healthy", "failures", "last_answer", "last_failure", "last_error",
 *    "rendering", "passing", "queued", "waiters"}, "outcomes": {NAME: COUNT},
 *    "troubles": {NAME: COUNT}, "renders", "evictions", "hot": {"pages", "bytes"}}
 *
 * With no renderer, "source" is null.
 */
json_t *control_status(const struct view *view, struct renderer *renderer);

/* Each of these returns NULL if no server answers. The caller frees the result. */
json_t *control_ask_status(const struct tree *tree);
char *control_ask_refusal(const struct tree *tree, const char *key);
