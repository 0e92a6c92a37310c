/* Each file here is one libFuzzer target, which checks what must hold for any input. */
#pragma once

#include <sodium.h>
#include <stdio.h>

#include "core/base/buffer.h"
#include "core/base/cleanup.h"

#define require(condition)                                                              \
	do {                                                                            \
		if (!(condition)) {                                                     \
			fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
			abort();                                                        \
		}                                                                       \
	} while (0)

static void fuzz(struct text input);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	require(sodium_init() >= 0);
	fuzz((struct text){(const char *)data, size});
	return 0;
}
