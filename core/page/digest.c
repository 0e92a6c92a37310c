/* Hashes bodies. A disk hit hashes all that it sends, and BLAKE2b would double its cost. */
#include "core/page/digest.h"

#define XXH_STATIC_LINKING_ONLY /* for a state on the stack */
#include <xxhash.h>

#include "core/base/file.h"

#define CHUNK_BYTES (64 * KIB)

static struct digest digest_from(XXH128_hash_t hash)
{
	XXH128_canonical_t canonical;
	struct digest digest;

	XXH128_canonicalFromHash(&canonical, hash);
	memcpy(digest.bytes, canonical.digest, sizeof(digest.bytes));
	return digest;
}

struct digest digest_of(struct text bytes)
{
	return digest_from(XXH3_128bits(bytes.data, bytes.size));
}

bool digest_of_file(int fd, uint64_t offset, uint64_t size_bytes, struct digest *digest)
{
	XXH3_state_t state = {0};
	char chunk[CHUNK_BYTES];

	XXH3_128bits_reset(&state);
	for (uint64_t done = 0; done < size_bytes; done += CHUNK_BYTES) {
		size_t size = (size_t)MIN(size_bytes - done, CHUNK_BYTES);

		if (!file_read_at(fd, chunk, size, offset + done))
			return false;
		XXH3_128bits_update(&state, chunk, size);
	}
	*digest = digest_from(XXH3_128bits_digest(&state));
	return true;
}

bool digest_equal(const struct digest *a, const struct digest *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}
