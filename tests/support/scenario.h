/* All that a scenario needs: it runs the real binary, and waits on events, not on sleeps. */
#pragma once

#include "tests/support/client.h"
#include "tests/support/faults.h"
#include "tests/support/origin.h"
#include "tests/support/scratch.h"
#include "tests/support/server.h"
