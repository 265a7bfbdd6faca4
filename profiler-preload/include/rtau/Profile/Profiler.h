/* The older name of TAU.h. */
#include "../TAU.h"
