/* A rendered page's metadata, and the file that holds it in front of the compressed bodies. */
#pragma once

#include "core/http/caching.h"
#include "core/http/media.h"
#include "core/page/digest.h"

#define RECORD_HEAD_MAX_BYTES (512 * KIB)

/* The status of a record that only lists a key's variants. Its body is their names. */
#define STATUS_VARIANTS 0

/* The status of a record that only hides a file which vpcache may not delete. */
#define STATUS_RETIRED 1

struct extent {
	uint64_t size_bytes; /* of a compressed body: 0 if there is none */
	struct digest digest;
};

/* It owns its strings and lists. */
struct record {
	char *key;
	char *variant; /* NULL unless the page is one of its key's variants */
	char *path;    /* the body's, within the tree */
	unsigned status;
	struct fields headers;
	struct list tags;
	int64_t instant_ns;
	int64_t rendered_ns; /* wall times */
	int64_t modified_ns; /* when the bytes last changed, in whole seconds */
	struct freshness freshness;
	struct extent extents[ENCODING_COUNT];
};

void record_free(struct record *record);

/* Adds the head. In the file, the gzip body and then the brotli body follow it. */
void record_encode(const struct record *record, struct buffer *head);

/* The head's size, from the first bytes of a record; 0 if they are not a record's. */
size_t record_head_size(struct text start);

/* The record must be zeroed, and freed either way. */
bool record_decode(struct text head, struct record *record);
