/* Turns a flight's answer into a page in the tree. Trouble is counted, and fails no visitor. */
#pragma once

#include "render/flight/flight.h"

/* Makes the page, as yet without a body. Returns why it can't be stored after all, or NULL. */
const char *publish_prepare(const struct flight *flight, const struct exchange *exchange,
                            struct page **page);

/* Compresses and stores it, and says whether it is stored. */
bool publish_page(struct flight *flight, struct page *page, bool replaces);

/* Takes a key's pages out of service, unless they are later than the instant. */
void publish_retire(const struct flight *flight, const char *key, int64_t instant_ns);
