/* The hash of a body, which finds damage and makes its ETag. */
#pragma once

#include "core/base/text.h"

/* XXH3-128, most significant byte first. */
struct digest {
	unsigned char bytes[16];
};

struct digest digest_of(struct text bytes);

/* Of part of a file, in constant memory. Sets errno when it fails. */
bool digest_of_file(int fd, uint64_t offset, uint64_t size_bytes, struct digest *digest);

bool digest_equal(const struct digest *a, const struct digest *b);
