// A driver that crashes or hangs as it is loaded, whichever interface it is taken for.
#include <unistd.h>

#include <cstdlib>

__attribute__((constructor)) static void load() { MISBEHAVE(); }
