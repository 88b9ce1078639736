#include "run/directory.h"
