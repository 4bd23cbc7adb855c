/* Keeps the agent out of a new program whose loader would come to harm over it.
 *
 * A process that has changed its user or its root may be unable to read the agent, and the loader
 * would complain on stderr. Or its seccomp filter may forbid the readlink that the loader makes
 * for any $ in a path. */
#pragma once

/* Call it after a new filter. It serves the ways to start a program that have no hook. */
void exec_hooks_heed_filters(void);
